/**
 * The status page that the Actuator endpoint shows to a browser, the JSON that its script asks for,
 * and the endpoint behind its buttons. The page's own files are resources of this package.
 */
@NullMarked
package io.github.namedlock.internal.page;

import org.jspecify.annotations.NullMarked;

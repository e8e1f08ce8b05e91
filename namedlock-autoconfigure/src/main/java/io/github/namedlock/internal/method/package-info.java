/**
 * The advice behind the annotation, in a proxy or woven in: name templates and asynchronous
 * results. No JDBC.
 */
@NullMarked
package io.github.namedlock.internal.method;

import org.jspecify.annotations.NullMarked;

/**
 * What stops start-up: annotations that could not take effect. It runs once for each bean, and
 * nothing on the path of a call imports it.
 */
@NullMarked
package io.github.namedlock.internal.validation;

import org.jspecify.annotations.NullMarked;

/**
 * The advice behind the annotation: name templates, asynchronous returns and start-up validation.
 * No JDBC.
 */
@NullMarked
package io.github.namedlock.aspect;

import org.jspecify.annotations.NullMarked;

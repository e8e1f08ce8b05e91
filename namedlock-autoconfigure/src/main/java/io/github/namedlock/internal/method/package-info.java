/** The advice behind the annotation: name templates and asynchronous results. No JDBC. */
@NullMarked
package io.github.namedlock.internal.method;

import org.jspecify.annotations.NullMarked;

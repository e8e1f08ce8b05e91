/**
 * The HTTP answers for lock exceptions that the application does not handle, on MVC and WebFlux.
 */
@NullMarked
package io.github.namedlock.internal.http;

import org.jspecify.annotations.NullMarked;

/** Wiring, properties and failure analysis. Nothing imports this package. */
@NullMarked
package io.github.namedlock.autoconfigure;

import org.jspecify.annotations.NullMarked;

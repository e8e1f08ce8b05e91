/**
 * A small shop, of which any number of nodes can run on one database. "Mail" is a row in a table,
 * so that it can be counted.
 */
@NullMarked
package io.github.namedlock.sample;

import org.jspecify.annotations.NullMarked;

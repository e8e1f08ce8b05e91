/**
 * MySQL and MariaDB over JDBC: where connections come from, which servers are refused, and every
 * SQL statement that the library sends.
 */
@NullMarked
package io.github.namedlock.internal.mysql;

import org.jspecify.annotations.NullMarked;

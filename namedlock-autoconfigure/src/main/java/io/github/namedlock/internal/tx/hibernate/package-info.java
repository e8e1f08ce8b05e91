/**
 * Everything that touches Hibernate, which is loaded only if the application has it. Start at
 * {@code HibernateSession}. It is compiled against version 6 and runs on 7 as well.
 */
@NullMarked
package io.github.namedlock.internal.tx.hibernate;

import org.jspecify.annotations.NullMarked;

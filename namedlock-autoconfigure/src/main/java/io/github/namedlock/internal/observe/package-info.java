/**
 * What the person on call sees: logs, Micrometer meters, health and the Actuator endpoint. All but
 * the logs are optional on the classpath.
 */
@NullMarked
package io.github.namedlock.internal.observe;

import org.jspecify.annotations.NullMarked;

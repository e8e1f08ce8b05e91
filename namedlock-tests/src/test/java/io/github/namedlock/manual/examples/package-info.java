/** The classes that the manual's topic pages show. {@code ManualTest} runs them. */
package io.github.namedlock.manual.examples;

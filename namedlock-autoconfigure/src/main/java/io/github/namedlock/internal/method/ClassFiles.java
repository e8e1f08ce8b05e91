package io.github.namedlock.internal.method;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** Finds the files that classes were loaded from. */
public final class ClassFiles {

  private ClassFiles() {}

  /**
   * Null for a generated class, which has no file.
   *
   * @param near the class itself, or the one that it is nested in
   * @param name the class's name, with slashes
   */
  public static byte @Nullable [] read(Class<?> near, String name) {
    String file = name.concat(".class");
    // The class's own loader is asked first: by delegation, each look-up would search the JDK too.
    try (InputStream own = near.getModule().getResourceAsStream(file);
        InputStream bytes = own != null ? own : near.getResourceAsStream("/" + file)) {
      return bytes == null ? null : bytes.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}

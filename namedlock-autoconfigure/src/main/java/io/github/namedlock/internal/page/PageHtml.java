package io.github.namedlock.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import org.springframework.core.io.ClassPathResource;

/**
 * Puts the page's three files together. The result holds no data, and its content security policy
 * allows just this script and this style, by their hashes.
 */
final class PageHtml {
  private PageHtml() {}

  static String assemble() {
    String style = read("page.css");
    String script = read("page.js");
    return read("page.html")
        .replace("STYLE_HASH", hash(style))
        .replace("SCRIPT_HASH", hash(script))
        .replace("<style></style>", "<style>" + style + "</style>")
        .replace("<script></script>", "<script>" + script + "</script>");
  }

  /** A browser takes the hash after it has made all line ends alike. */
  private static String read(String file) {
    try {
      return new ClassPathResource(file, PageHtml.class)
          .getContentAsString(UTF_8)
          .replace("\r\n", "\n");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String hash(String text) {
    try {
      return Base64.getEncoder()
          .encodeToString(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}

package io.github.namedlock.manual;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The manual quotes only messages that exist, and links only to places that exist. */
class ErrorsTest {
  private static final Path ROOT = Path.of("..");

  /** Stands for a name or number inside a quoted message. */
  private static final String GAP = "…";

  private static final Pattern CODE_SPAN = Pattern.compile("`([^`\n]+)`");
  private static final Pattern FIRST_CELL = Pattern.compile("(?m)^\\| ([^|]+) \\|");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)");
  private static final Pattern LINK = Pattern.compile("]\\(([^)\\s]+)");

  /** Comments and characters are matched too, so that a quotation mark in one starts no string. */
  private static final Pattern STRING =
      Pattern.compile("(?s)//[^\n]*|/\\*.*?\\*/|'\\\\?.'|\"((?:[^\"\\\\]++|\\\\.)*+)\"");

  private static List<Path> files(String place, String extension) throws IOException {
    try (Stream<Path> files = Files.walk(ROOT.resolve(place))) {
      return files.filter(file -> file.toString().endsWith(extension)).sorted().toList();
    }
  }

  private static Stream<String> find(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(match -> match.group(1)).filter(Objects::nonNull);
  }

  /** A source file's string literals, with those that the formatter has split joined again. */
  private static String strings(Path source) throws IOException {
    return find(STRING, Files.readString(source).replaceAll("\"\\s*\\+\\s*\"", ""))
        .collect(joining("\n"));
  }

  /** Messages are quoted in the first column of the tables, and elsewhere only with a gap. */
  private static List<String> quotedMessages() throws IOException {
    String page = Files.readString(ROOT.resolve("docs/errors.md"));
    return Stream.concat(
            find(FIRST_CELL, page).flatMap(cell -> find(CODE_SPAN, cell)),
            find(CODE_SPAN, page).filter(span -> span.contains(GAP)))
        .distinct()
        .toList();
  }

  private static boolean hasMessage(String strings, String message) {
    return Stream.of(message.split(GAP, -1)).map(String::strip).allMatch(strings::contains);
  }

  @Test
  void everyQuotedMessageIsInTheSource() throws IOException {
    List<String> missing = new ArrayList<>(quotedMessages());
    assertThat(missing).hasSizeGreaterThan(100);

    for (Path source : files("namedlock-autoconfigure/src/main/java", ".java")) {
      String strings = strings(source);
      missing.removeIf(message -> hasMessage(strings, message));
    }
    assertThat(missing).as("messages in docs/errors.md that no class has").isEmpty();
  }

  private static String withoutCodeBlocks(Path page) throws IOException {
    return Files.readString(page).replaceAll("(?s)```.*?```", "");
  }

  /** The anchor that GitHub gives a heading. */
  private static String anchor(String heading) {
    return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N} _-]", "").replace(' ', '-');
  }

  private static boolean resolves(Path page, String link) throws IOException {
    String[] parts = link.split("#", 2);
    Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
    if (!Files.exists(target)) {
      return false;
    }
    return parts.length == 1
        || find(HEADING, withoutCodeBlocks(target))
            .map(ErrorsTest::anchor)
            .anyMatch(parts[1]::equals);
  }

  @Test
  void everyRelativeLinkAndAnchorResolves() throws IOException {
    List<Path> pages = new ArrayList<>(files("docs", ".md"));
    Stream.of("README.md", "CHANGELOG.md", "CONTRIBUTING.md")
        .map(ROOT::resolve)
        .forEach(pages::add);

    List<String> broken = new ArrayList<>();
    for (Path page : pages) {
      String prose = CODE_SPAN.matcher(withoutCodeBlocks(page)).replaceAll("");
      for (String link : find(LINK, prose).toList()) {
        if (!link.contains(":") && !resolves(page, link)) {
          broken.add(ROOT.relativize(page) + " -> " + link);
        }
      }
    }
    assertThat(broken).as("broken links").isEmpty();
  }
}

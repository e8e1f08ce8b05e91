package io.github.namedlock.recipes;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** A page of the manual, read as the files that it tells its reader to write. */
record Page(String text) {
  private static final Pattern JAVA_FILE =
      Pattern.compile("(?s)`src/main/java/(\\S+)`\n\n```java\n(.*?)```");

  static Page read(String name) throws IOException {
    return new Page(Files.readString(Path.of("../docs", name + ".md")));
  }

  /** This recipe on top of another page's project, less that page's own job. */
  Page addedTo(Page project) {
    return new Page(project.text.replaceFirst("(?s)`\\S+/Greeter.java`.*", "") + text);
  }

  List<String> blocks(String language) {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(text)
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  List<String> statements() {
    return blocks("sql").stream().flatMap(block -> Stream.of(block.split(";\n"))).toList();
  }

  Properties properties() throws IOException {
    Properties properties = new Properties();
    properties.load(new StringReader(String.join("", blocks("properties"))));
    return properties;
  }

  boolean isWeb() {
    return text.contains("<artifactId>spring-boot-starter-web</artifactId>");
  }

  URLClassLoader compile(Path folder) throws IOException {
    List<MatchResult> files = JAVA_FILE.matcher(text).results().toList();
    assertThat(files).as("Java blocks under a file name").hasSameSizeAs(blocks("java"));
    List<String> arguments =
        new ArrayList<>(List.of("-parameters", "-proc:none", "-Xlint:deprecation", "-Werror"));
    Files.createDirectories(folder.resolve("example"));
    for (MatchResult file : files) {
      arguments.add(Files.writeString(folder.resolve(file.group(1)), file.group(2)).toString());
    }
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, errors, errors, arguments.toArray(String[]::new));
    assertThat(status).as(errors.toString(StandardCharsets.UTF_8)).isZero();
    return new URLClassLoader(new URL[] {folder.toUri().toURL()}, Page.class.getClassLoader());
  }
}

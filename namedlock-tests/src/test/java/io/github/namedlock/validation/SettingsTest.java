package io.github.namedlock.validation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.ServerTest;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.test.util.ReflectionTestUtils;

/** Settings as people type them. */
class SettingsTest extends ServerTest {

  private Object setting(App app, String name) {
    Object defaults = ReflectionTestUtils.getField(app.start().locks(), "defaults");
    return ReflectionTestUtils.getField(defaults, name);
  }

  @ParameterizedTest
  @CsvSource({
    "5, PT5S",
    "5s, PT5S",
    "5S, PT5S",
    "PT5S, PT5S",
    "pt5s, PT5S",
    "' 5s ', PT5S",
    "'5 s', PT5S",
    "'5\t', PT5S",
    "0.5, PT0.5S",
    "1.5s, PT1.5S",
    "500ms, PT0.5S",
    "2m, PT2M",
    "-1, PT-1S",
    "0, PT0S"
  })
  void aTimeoutIsReadAsMeant(String typed, Duration meant) {
    assertThat(setting(app().with("namedlock.timeout=" + typed), "timeout")).isEqualTo(meant);
  }

  @Test
  void yamlWorks() throws IOException {
    String yaml =
        "namedlock:\r\n  timeout: 7\r\n  lease: 4\r\n  maxConnections: '3 '\r\n  allow_stale_reads: yes\r\n  prefix: '%s:y '\r\n"
            .formatted(database);
    App app = app();
    new YamlPropertySourceLoader()
        .load("yaml", new ByteArrayResource(yaml.getBytes(UTF_8)))
        .forEach(app.context.getEnvironment().getPropertySources()::addFirst);
    assertThat(setting(app, "timeout")).isEqualTo(Duration.ofSeconds(7));
    app.locks().run("a", () -> assertThat(outsider.isFree("ya")).isFalse());
  }

  @ParameterizedTest
  @ValueSource(strings = {"NAMEDLOCK_ALLOWSTALEREADS", "NAMEDLOCK_ALLOW_STALE_READS"})
  void environmentVariablesWork(String variable) {
    App app = app();
    app.context
        .getEnvironment()
        .getPropertySources()
        .replace(
            "systemEnvironment",
            new SystemEnvironmentPropertySource(
                "systemEnvironment",
                Map.of(variable, "true ", "NAMEDLOCK_MODE", "IN_PROCESS", "NAMEDLOCK_OTHER", "x")));
    assertThat(setting(app, "allowStaleReads")).isEqualTo(true);
    app.locks().run("a", () -> assertThat(outsider.sessions()).isEmpty());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "lease=2",
        "lease=2999ms",
        "lease=-1",
        "lease=2d",
        "max-connections=2",
        "max-connections=many",
        "max-waiters=0",
        "timeout=soon",
        "timeout=5 minutes",
        "mode=redis",
        "timout=5",
        "datasource.url=mysql://host/db"
      })
  void aValueThatMakesNoSenseStopsStartupAndNamesTheProperty(String setting) {
    assertThatThrownBy(app().with("namedlock." + setting)::start)
        .hasStackTraceContaining("namedlock." + setting.substring(0, setting.indexOf('=')));
  }

  @Test
  void noDatabaseAndNoPrefixIsAnErrorThatSaysSo() {
    assertThatThrownBy(app(Counter.class).on(server, server.url(""))::start)
        .hasMessageContaining("no database")
        .hasMessageContaining("namedlock.prefix");
  }

  @Test
  void everyPropertyHasIdeMetadata() throws IOException {
    URL jar = NamedLocks.class.getProtectionDomain().getCodeSource().getLocation();
    try (URLClassLoader own = new URLClassLoader(new URL[] {jar}, null);
        InputStream json = own.getResourceAsStream("META-INF/spring-configuration-metadata.json")) {
      List<String> described =
          com.jayway.jsonpath.JsonPath.read(json, "$.properties[?(@.description)].name");
      assertThat(described)
          .containsAll(
              Stream.of(
                      "prefix",
                      "timeout",
                      "lease",
                      "max-connections",
                      "max-waiters",
                      "mode",
                      "allow-stale-reads",
                      "single-writer",
                      "datasource.url",
                      "datasource.username",
                      "datasource.password")
                  .map("namedlock."::concat)
                  .toList());
    }
  }
}

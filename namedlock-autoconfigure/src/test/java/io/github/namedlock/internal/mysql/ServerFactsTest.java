package io.github.namedlock.internal.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerFactsTest {

  @ParameterizedTest
  @CsvSource({
    "5.6.51-log, , , second GET_LOCK",
    "5.7.4, , , second GET_LOCK",
    "5.5.68-MariaDB, , , second GET_LOCK",
    "10.0.1-MariaDB, , , second GET_LOCK",
    "8.0.32, innodb_read_only, ON, read-only",
    "12.0.2-MariaDB, read_only, NO_LOCK, read-only",
    "8.0.36-28.1, wsrep_on, ON, Galera",
    "8.0.32, read_only, 1, read-only",
    "8.0.11-TiDB-v8.5.0, tidb_snapshot, '', TiDB",
    "8.4.2-cluster, ndb_connectstring, '', NDB",
    "8.4.2, read_only, 0, ",
    "5.7.5, , , ",
    "10.0.2-MariaDB, , , ",
    "26.10.0, read_only, OFF, "
  })
  void unfitServersAreRefused(String version, String variable, String value, String reason) {
    String objection =
        new ServerFacts(
                variable == null
                    ? Map.of("version", version)
                    : Map.of("version", version, variable, value))
            .objection(false);
    if (reason == null) {
      assertThat(objection).isNull();
    } else {
      assertThat(objection).contains(reason);
    }
  }

  @Test
  void aSingleWriterIsNoExcuseForBeingReadOnly() {
    assertThat(new ServerFacts(Map.of("wsrep_on", "ON")).objection(true)).isNull();
    assertThat(new ServerFacts(Map.of("wsrep_on", "ON", "read_only", "ON")).objection(true))
        .contains("read-only");
  }
}

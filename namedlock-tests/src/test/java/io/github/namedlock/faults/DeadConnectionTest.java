package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.internal.mysql.ConnectionSource;
import io.github.namedlock.internal.mysql.ConnectionSource.Login;
import io.github.namedlock.internal.mysql.MysqlConnector;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.LockConnection;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.support.ServerTest;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A dead session is told from a failed statement, so that it is replaced without a notice. */
class DeadConnectionTest extends ServerTest {

  @ParameterizedTest
  @ValueSource(strings = {"jdbc:mysql:", "jdbc:mariadb:"})
  void theFirstStatementAfterAKillFindsTheSessionLost(String scheme) {
    Login login =
        new Login(
            server.url(database).replace("jdbc:mysql:", scheme), server.user(), server.password());
    LockConnection session =
        new MysqlConnector(
                new ConnectionSource(null, login, login, ""),
                new Lease(Duration.ofHours(1)),
                "",
                false)
            .open();
    closeLater(() -> session.close(false));
    outsider.sql.execute("KILL " + session.id());
    eventually(() -> assertThat(outsider.sessions()).isEmpty());
    assertThatThrownBy(() -> session.run(List.of(LockCommand.take("a"))))
        .isInstanceOfSatisfying(
            SessionFailure.class,
            failure -> assertThat(failure.kind()).isEqualTo(SessionFailure.Kind.LOST));
  }
}

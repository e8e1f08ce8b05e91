package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Counter;
import io.github.namedlock.support.Holder;
import io.github.namedlock.support.ServerTest;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** An Error that is thrown out of the driver, before or after its statement has been run. */
class ErrorInDriverTest extends ServerTest {

  private volatile MethodInterceptor fault = MethodInvocation::proceed;

  /** A pool on the real driver, all of whose calls pass through the fault. */
  private App node() {
    HikariDataSource pool = new HikariDataSource();
    pool.setDataSource(
        (DataSource)
            watched(
                new DriverManagerDataSource(server.url(database), server.user(), server.password()),
                DataSource.class));
    pool.setMaximumPoolSize(1);
    return app(Counter.class).bean("dataSource", HikariDataSource.class, closeLater(pool)).start();
  }

  private Object watched(Object target, Class<?> type) {
    ProxyFactory proxy =
        new ProxyFactory(
            type,
            (MethodInterceptor)
                call -> {
                  Object result = fault.invoke(call);
                  Class<?> returned = call.getMethod().getReturnType();
                  return returned == Connection.class || returned == Statement.class
                      ? watched(result, returned)
                      : result;
                });
    proxy.setTarget(target);
    return proxy.getProxy();
  }

  private static boolean sends(MethodInvocation call, String text) {
    return call.getMethod().getName().startsWith("execute")
        && Arrays.toString(call.getArguments()).contains(text);
  }

  @ParameterizedTest
  @CsvSource({"GET_LOCK, false", "GET_LOCK, true", "RELEASE_LOCK, false", "RELEASE_LOCK, true"})
  void onACallersThreadItCostsNobodyALock(String function, boolean wrapped) {
    App node = node();
    Holder bystander = hold(node, "bystander");
    Thread caller = Thread.currentThread();
    AtomicInteger errors = new AtomicInteger();
    fault =
        call -> {
          Object result = call.proceed();
          if (Thread.currentThread() == caller && sends(call, function)) {
            errors.incrementAndGet();
            throw wrapped ? new SQLException(new StackOverflowError()) : new StackOverflowError();
          }
          return result;
        };

    while (errors.get() < 3) {
      node.locks().run("a", () -> assertThat(outsider.isFree("a")).isFalse());
      assertThat(outsider.isFree("a")).isTrue();
    }

    assertThat(bystander.leave()).isNull();
  }

  @Test
  void anAnswerThatWasLeftUnreadIsNotTakenForTheNextOne() {
    App node = node();
    outsider.take("busy");
    node.locks().isFree("busy");
    AtomicBoolean behind = new AtomicBoolean();
    AtomicReference<String> unread = new AtomicReference<>();
    fault =
        call -> {
          if (sends(call, ":free'") && !behind.getAndSet(true)) {
            unread.set((String) call.getArguments()[0]);
            throw new OutOfMemoryError();
          }
          if (unread.get() != null && sends(call, "SELECT")) {
            return ((Statement) call.getThis()).executeQuery(unread.getAndSet(null));
          }
          return call.proceed();
        };

    node.locks().run("free", () -> assertThat(outsider.isFree("free")).isFalse());

    assertThat(behind).isTrue();
    assertThat(node.locks().tryAcquire("busy")).isEmpty();
    assertThat(outsider.isFree("free")).isTrue();
  }

  /** Spring then switches auto-commit back on, which commits whatever is pending. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRefusedCommitWhoseRollbackFailsIsNotCommittedByTheCleanUp(boolean error) {
    outsider.createCounter();
    Counter stale = node().get(Counter.class);
    Counter other = app(Counter.class).start().get(Counter.class);
    fault =
        call -> {
          if (call.getMethod().getName().equals("rollback")) {
            throw error
                ? new OutOfMemoryError()
                : new SQLException("Query execution was interrupted");
          }
          return call.proceed();
        };

    Throwable failure =
        catchThrowable(
            () ->
                stale.incrementUndisturbed(
                    () -> {
                      outsider.killHolder("counter");
                      inThread(() -> IntStream.range(0, 4).forEach(i -> other.increment(() -> {})))
                          .result();
                    }));

    assertThat(failure).isNotNull();
    assertThat(outsider.total()).isEqualTo(4);
  }

  /** The next holder would borrow the connection, and read the rows of its old snapshot. */
  @Test
  void aTransactionThatCannotBeEndedDoesNotGoBackToThePool() {
    outsider.createCounter();
    Counter counter = node().get(Counter.class);
    Counter other = app(Counter.class).start().get(Counter.class);
    assertThatThrownBy(
            () ->
                counter.increment(
                    () -> {
                      fault =
                          call -> {
                            if (List.of("rollback", "setAutoCommit")
                                .contains(call.getMethod().getName())) {
                              throw new OutOfMemoryError();
                            }
                            return call.proceed();
                          };
                      throw new OutOfMemoryError();
                    }))
        .isInstanceOf(OutOfMemoryError.class);
    fault = MethodInvocation::proceed;
    IntStream.range(0, 4).forEach(i -> other.increment(() -> {}));

    eventually(() -> assertThat(catchThrowable(() -> counter.increment(() -> {}))).isNull());

    assertThat(outsider.total()).isEqualTo(5);
  }

  @ParameterizedTest
  @CsvSource({
    "@namedlock_wait_timeout=@@wait_timeout, true",
    "wait_timeout=@namedlock_wait_timeout, false"
  })
  void aCommitGuardThatItLeavesOnAPooledConnectionIsFreed(String statement, boolean afterIt) {
    outsider.createCounter();
    App node = node();
    AtomicBoolean inTrouble = new AtomicBoolean();
    fault =
        call -> {
          if (sends(call, statement)) {
            inTrouble.set(true);
            if (afterIt) {
              call.proceed();
            }
            throw new OutOfMemoryError();
          }
          if (inTrouble.get() && call.getMethod().getName().equals("abort")) {
            throw new OutOfMemoryError();
          }
          return call.proceed();
        };
    assertThat(catchThrowable(() -> node.get(Counter.class).increment(() -> {})))
        .isInstanceOf(OutOfMemoryError.class);
    fault = MethodInvocation::proceed;

    // A connection that is in use never reaches its wait_timeout.
    eventually(
        () -> {
          boolean free = outsider.isGuardFree("counter");
          // The pool learns that the connection was destroyed only by lending it once more.
          Throwable destroyed = catchThrowable(() -> node.jdbc().execute("DO 1"));
          assertThat(free && destroyed == null).isTrue();
        });
    int before = outsider.total();
    node.get(Counter.class).increment(() -> {});
    assertThat(outsider.total()).isEqualTo(before + 1);
  }
}

package io.github.namedlock.internal.tx;

import java.sql.Connection;
import java.sql.SQLException;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;

/**
 * For {@code in-process} mode: works out on a test database such as H2 where MySQL would have taken
 * a snapshot, so that tests meet the refusals that production would. It intercepts a {@code
 * DataSource}, and notes which of its connections have run a statement in their transaction.
 */
public final class SimulatedSnapshots implements MethodInterceptor {
  private final boolean repeatableReadByDefault;

  /**
   * Creates the interceptor for one {@code DataSource}.
   *
   * @param repeatableReadByDefault is about a transaction in production that asks for no level
   */
  public SimulatedSnapshots(boolean repeatableReadByDefault) {
    this.repeatableReadByDefault = repeatableReadByDefault;
  }

  /**
   * Whether a connection would be tied to rows as they were earlier, if it were MySQL's.
   *
   * @param isolation the level that its transaction asked for, if any
   */
  static boolean wouldHaveSnapshot(Connection connection, @Nullable Integer isolation)
      throws SQLException {
    return connection.isWrapperFor(Usage.class)
        && connection.unwrap(Usage.class).wouldHaveSnapshot(isolation);
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Object result = call.proceed();
    if (!(result instanceof Connection connection)) {
      return result;
    }
    ProxyFactory watched = new ProxyFactory(connection);
    watched.addAdvice(new Usage());
    return watched.getProxy();
  }

  /** Watches one connection, which can be unwrapped to it. */
  private final class Usage implements MethodInterceptor {
    private boolean ranStatement;

    boolean wouldHaveSnapshot(@Nullable Integer isolation) {
      return ranStatement
          && (isolation == null
              ? repeatableReadByDefault
              : isolation == Connection.TRANSACTION_REPEATABLE_READ);
    }

    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
      Object[] arguments = call.getArguments();
      switch (call.getMethod().getName()) {
        case "createStatement", "prepareStatement", "prepareCall" -> ranStatement = true;
        case "commit", "setAutoCommit" -> ranStatement = false;
        case "rollback" -> ranStatement &= arguments.length > 0;
        case "isWrapperFor", "unwrap" -> {
          if (arguments[0] == Usage.class) {
            return call.getMethod().getReturnType() == boolean.class ? true : this;
          }
        }
        default -> {}
      }
      return call.proceed();
    }
  }
}

package io.github.namedlock.internal.server;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.Consumer;

/** Stands between a session and its connection, and may watch, delay or break each statement. */
public interface Tap {

  /** {@code server} runs commands on the real connection. */
  void run(List<LockCommand> commands, Consumer<List<LockCommand>> server);

  default LockConnection around(LockConnection connection) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (!method.getName().equals("run")) {
            return method.invoke(connection, arguments);
          }
          run(
              ((List<?>) arguments[0]).stream().map(LockCommand.class::cast).toList(),
              connection::run);
          return null;
        };
    return (LockConnection)
        Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {LockConnection.class}, handler);
  }
}

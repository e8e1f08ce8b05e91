package io.github.namedlock.internal.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The lock functions of a server, in memory, for {@code namedlock.mode=in-process}. Like MySQL it
 * ignores case, wakes waiters in order and detects deadlocks. One monitor guards everything.
 */
public final class InProcessServer {
  /** Shared by all application contexts in the JVM, as a real server would be. */
  public static final InProcessServer JVM = new InProcessServer();

  private final Map<String, Client> holders = new HashMap<>();
  private final Set<Client> waiting = new LinkedHashSet<>();
  private long lastId;

  public synchronized LockConnection open(String prefix) {
    Client client = new Client(++lastId, prefix);
    holders.put(client.token, client);
    return client;
  }

  private static String fold(String name) {
    char[] chars = name.toCharArray();
    for (int i = 0; i < chars.length; i++) {
      chars[i] = Character.toLowerCase(chars[i]);
    }
    return new String(chars);
  }

  private synchronized void evaluate(Client client, List<LockCommand> commands) {
    client.checkOpen();
    for (LockCommand command : commands) {
      String name = fold(command.name());
      Client holder = holders.get(name);
      command.setAnswer(
          switch (command.kind()) {
            case TAKE, WAIT -> {
              if (holder == null && !mayTake(client, command)) {
                yield 0;
              }
              if (holder == null) {
                holders.put(name, client);
                yield LockCommand.GRANTED;
              }
              yield command.kind() == LockCommand.Kind.TAKE
                  ? holder.id
                  : waitFor(client, name, command.argument());
            }
            case PROBE ->
                holder == null
                    ? 1
                    : waitFor(client, name, command.argument()) == 0 ? 0 : free(name);
            case RELEASE -> holder == client ? free(name) : 0;
            case PEEK -> holder == null ? 0 : holder.id;
            case IS_FREE -> holder == null ? 1 : 0;
            case WRITABLE -> 1;
            case ADDRESS -> 0;
          });
    }
  }

  private boolean mayTake(Client client, LockCommand command) {
    String held = command.ifHolding();
    String free = command.ifFree();
    return (held == null || holders.get(fold(held)) == client)
        && (free == null || !holders.containsKey(fold(free)));
  }

  private long waitFor(Client client, String name, long seconds) {
    for (Client next = holders.get(name); next != null; next = holders.get(next.wanted)) {
      if (next == client) {
        throw new SessionFailure(SessionFailure.Kind.DEADLOCK, "deadlock");
      }
    }
    client.wanted = name;
    waiting.add(client);
    long deadline = System.nanoTime() + SECONDS.toNanos(seconds);
    try {
      while (waiting.contains(client) && deadline - System.nanoTime() > 0) {
        NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    waiting.remove(client);
    client.wanted = "";
    client.checkOpen();
    return holders.get(name) == client ? LockCommand.GRANTED : 0;
  }

  private long free(String name) {
    holders.remove(name);
    for (Client next : waiting) {
      if (next.wanted.equals(name)) {
        holders.put(name, next);
        next.wanted = "";
        waiting.remove(next);
        notifyAll();
        break;
      }
    }
    return 1;
  }

  private synchronized void disconnect(Client client) {
    client.closed = true;
    waiting.remove(client);
    holders.keySet().stream()
        .filter(name -> holders.get(name) == client)
        .toList()
        .forEach(this::free);
    notifyAll();
  }

  private final class Client implements LockConnection {
    private final long id;
    private final String prefix;
    private final String token = Names.newToken();
    private String wanted = "";
    private boolean closed;

    Client(long id, String prefix) {
      this.id = id;
      this.prefix = prefix;
    }

    void checkOpen() {
      if (closed) {
        throw new SessionFailure(SessionFailure.Kind.LOST, "the session was closed");
      }
    }

    @Override
    public long id() {
      return id;
    }

    @Override
    public String token() {
      return token;
    }

    @Override
    public boolean isInProcess() {
      return true;
    }

    @Override
    public String server() {
      return "this JVM alone (namedlock.mode=in-process)";
    }

    @Override
    public Spelling spelling() {
      String cased = Spelling.casedCharacters();
      return new Spelling(prefix, cased, fold(cased));
    }

    @Override
    public void run(List<LockCommand> commands) {
      evaluate(this, commands);
    }

    @Override
    public void close(boolean orderly) {
      disconnect(this);
    }
  }
}

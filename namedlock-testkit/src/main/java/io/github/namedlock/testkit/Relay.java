package io.github.namedlock.testkit;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;

/** A TCP relay on loopback that can cut, stall or delay what passes through it. */
public final class Relay implements AutoCloseable {

  /** What the relay does with bytes. While it holds them back it passes on no disconnect either. */
  public enum Mode {
    PASS,
    STALL,
    STALL_REQUESTS,
    STALL_ANSWERS,
    /** Closes every new connection, like a server that is down. */
    REFUSE
  }

  private final ServerSocket listener;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicInteger cuts = new AtomicInteger();
  private volatile Mode mode = Mode.PASS;
  private volatile long delayNanos;
  private volatile UnaryOperator<byte[]> requests = UnaryOperator.identity();

  public Relay(String host, int port) {
    try {
      listener = new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    spawn(() -> accept(host, port));
  }

  public int port() {
    return listener.getLocalPort();
  }

  public void set(Mode mode) {
    this.mode = mode;
  }

  /** Adds this much to each round trip. */
  public void delay(Duration delay) {
    delayNanos = delay.toNanos();
  }

  /** Sees, and may replace, each chunk of bytes on its way to the server. */
  public void onRequest(UnaryOperator<byte[]> requests) {
    this.requests = requests;
  }

  /** Closes every connection, at both ends. Once one is closed, none passes anything on. */
  public void cut() {
    cuts.incrementAndGet();
    sockets.forEach(this::close);
  }

  private void accept(String host, int port) {
    while (!listener.isClosed()) {
      try {
        connect(listener.accept(), host, port);
      } catch (IOException closed) {
        return;
      }
    }
  }

  private void connect(Socket client, String host, int port) {
    int cutsBefore = cuts.get();
    sockets.add(client);
    if (mode == Mode.REFUSE) {
      close(client);
      return;
    }
    try {
      Socket server = new Socket(host, port);
      sockets.add(server);
      spawn(() -> pump(client, server, true, cutsBefore));
      spawn(() -> pump(server, client, false, cutsBefore));
    } catch (IOException serverDown) {
      close(client);
    }
  }

  private void pump(Socket from, Socket to, boolean toServer, int cutsBefore) {
    byte[] buffer = new byte[65536];
    try {
      to.setTcpNoDelay(true);
      for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
        byte[] chunk = Arrays.copyOf(buffer, length);
        holdBack(toServer);
        if (toServer) {
          LockSupport.parkNanos(delayNanos);
          chunk = requests.apply(chunk);
        }
        if (cuts.get() != cutsBefore) {
          break;
        }
        to.getOutputStream().write(chunk);
      }
    } catch (IOException closed) {
      // Either end went away, which is passed on below.
    }
    holdBack(toServer);
    close(from);
    close(to);
  }

  private void holdBack(boolean toServer) {
    Mode oneWay = toServer ? Mode.STALL_REQUESTS : Mode.STALL_ANSWERS;
    while ((mode == Mode.STALL || mode == oneWay) && !listener.isClosed()) {
      LockSupport.parkNanos(5_000_000);
    }
  }

  private static void spawn(Runnable work) {
    Thread thread = new Thread(work, "relay");
    thread.setDaemon(true);
    thread.start();
  }

  private void close(Closeable socket) {
    sockets.removeIf(socket::equals);
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    close(listener);
    cut();
  }
}

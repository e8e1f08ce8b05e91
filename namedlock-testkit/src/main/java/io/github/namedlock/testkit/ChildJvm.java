package io.github.namedlock.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.function.Consumer;

/** Another JVM, which can be killed or frozen. It never outlives this one. */
public final class ChildJvm implements AutoCloseable {
  private static final int LINES_KEPT = 100;

  private final Process process;
  private final Thread exitHook;
  private final Thread reader;
  private final BlockingQueue<String> lastLines = new ArrayBlockingQueue<>(LINES_KEPT);

  /**
   * Starts {@code java} with flags for a quick start and then these arguments.
   *
   * @param output hears each line that it prints, on a thread of its own
   */
  public ChildJvm(List<String> arguments, Consumer<String> output) {
    this(arguments, Map.of(), output);
  }

  /** The same, with more variables in its environment. */
  public ChildJvm(List<String> arguments, Map<String, String> variables, Consumer<String> output) {
    List<String> all =
        new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m"));
    all.addAll(arguments);
    try {
      ProcessBuilder command =
          Programs.command(Path.of(System.getProperty("java.home"), "bin", "java"), all);
      command.environment().putAll(variables);
      process = command.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    exitHook = new Thread(process::destroyForcibly);
    Runtime.getRuntime().addShutdownHook(exitHook);
    reader = new Thread(() -> read(output), "child-output");
    reader.setDaemon(true);
    reader.start();
  }

  private void read(Consumer<String> output) {
    try (BufferedReader lines = process.inputReader(UTF_8)) {
      for (String line; (line = lines.readLine()) != null; ) {
        while (!lastLines.offer(line)) {
          lastLines.remove();
        }
        output.accept(line);
      }
    } catch (IOException killed) {
      // Killing the process closes its streams.
    }
  }

  /** Writes a line to its standard input. */
  public void send(String line) {
    requireAlive();
    try {
      process.getOutputStream().write((line + "\n").getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sends it a signal, such as {@code STOP}, {@code CONT} or {@code TERM}. */
  public void signal(String signal) {
    requireAlive();
    Programs.signal(process, signal);
  }

  /** Fails, with its exit status and what it printed last, if it has ended. */
  public void requireAlive() {
    if (!process.isAlive()) {
      throw new IllegalStateException(
          "A child JVM ended with status %d. Its last output:%n%s"
              .formatted(process.exitValue(), lastOutput()));
    }
  }

  /** Waits until it has ended and all that it printed has been heard, and returns its status. */
  public int awaitEnd() throws InterruptedException {
    reader.join();
    return process.waitFor();
  }

  public long pid() {
    return process.pid();
  }

  public String lastOutput() {
    return String.join("\n", lastLines);
  }

  /** Ends it with SIGKILL, and waits until it has gone. */
  @Override
  public void close() {
    Programs.awaitExit(process.destroyForcibly());
    Runtime.getRuntime().removeShutdownHook(exitHook);
  }
}

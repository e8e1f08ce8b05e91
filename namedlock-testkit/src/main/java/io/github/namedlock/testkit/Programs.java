package io.github.namedlock.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds programs: those installed, else the distribution's packages unpacked without root. */
public final class Programs {
  static final Path CACHE =
      Path.of(
          System.getenv()
              .getOrDefault("XDG_CACHE_HOME", System.getProperty("user.home") + "/.cache"),
          "namedlock");

  private static final Path UNPACKED = CACHE.resolve("packages-" + System.getProperty("os.arch"));

  private Programs() {}

  /** The first of these programs that is installed. */
  public static Optional<Path> installed(String... names) {
    String path = System.getenv("PATH") + ":/usr/sbin:/usr/libexec:/usr/local/mysql/bin";
    return Stream.of(names)
        .flatMap(name -> Stream.of(path.split(":", -1)).map(folder -> Path.of(folder, name)))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /**
   * A file of the distribution's packages, such as {@code usr/bin/redis-server}: the installed one,
   * else a copy unpacked into the cache with the libraries that this machine lacks.
   */
  public static synchronized Path fromPackages(String file, String... packages) {
    Path root = UNPACKED.resolve(packages[0]);
    if (Files.exists(Path.of("/", file))) {
      return Path.of("/", file);
    }
    if (!Files.exists(root)) {
      try {
        unpack(root, packages);
      } catch (IOException | IllegalStateException e) {
        throw new IllegalStateException(
            "Found no /"
                + file
                + " and could not fetch it with apt-get. Install "
                + String.join(" and ", packages)
                + ". For a database, any of these will do: start Docker, put mysqld or mariadbd on"
                + " the PATH (brew install mariadb, dnf install mariadb-server), or set"
                + " NAMEDLOCK_URL to a server.",
            e);
      }
    }
    return root.resolve(file);
  }

  private static void unpack(Path root, String... packages) throws IOException {
    Path work = Files.createTempDirectory(Files.createDirectories(UNPACKED), "fetch");
    try {
      String script =
          """
          set -e
          mkdir -p lists/partial cache/archives/partial root
          apt="apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/cache -o Debug::NoLocking=1"
          $apt update
          $apt download "$@" $($apt --simulate --no-install-recommends install "$@" | awk '/^Inst lib/ {print $2}')
          for deb in *.deb; do dpkg -x "$deb" root; done
          """;
      run(
          new ProcessBuilder(
                  Stream.concat(Stream.of("sh", "-c", script, "sh"), Stream.of(packages)).toList())
              .directory(work.toFile()));
      Files.move(work.resolve("root"), root, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      delete(work);
    }
  }

  /** A command whose program, if it was unpacked, finds the libraries unpacked with it. */
  public static ProcessBuilder command(Path program, List<String> arguments) {
    List<String> command = new ArrayList<>(arguments);
    command.add(0, program.toString());
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    if (program.startsWith(UNPACKED)) {
      Path root = UNPACKED.resolve(UNPACKED.relativize(program).getName(0));
      String arch = System.getProperty("os.arch").replace("amd64", "x86_64") + "-linux-gnu";
      builder
          .environment()
          .put(
              "LD_LIBRARY_PATH",
              root.resolve("usr/lib/" + arch) + ":" + root.resolve("lib/" + arch));
    }
    return builder;
  }

  /** Runs a command to its end and returns what it printed. */
  public static String run(ProcessBuilder command) {
    try {
      Process process = command.redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (awaitExit(process) != 0) {
        throw new IllegalStateException(command.command() + " failed:\n" + output);
      }
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Waits for the exit status, whatever interrupts. {@link Process#onExit} will not do: once a
   * process has ended, it waits for whichever process or thread has been given the same id.
   */
  static int awaitExit(Process process) {
    try {
      return process.waitFor();
    } catch (InterruptedException e) {
      int status = awaitExit(process);
      Thread.currentThread().interrupt();
      return status;
    }
  }

  /** Sends a signal such as {@code STOP} or {@code CONT} to a process that we started. */
  public static void signal(Process process, String signal) {
    run(new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid()));
  }

  public static int freePort() {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void delete(Path folder) {
    run(new ProcessBuilder("rm", "-rf", folder.toString()));
  }
}

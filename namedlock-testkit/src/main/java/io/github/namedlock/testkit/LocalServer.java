package io.github.namedlock.testkit;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A server process of our own, on loopback and in a temporary folder. It can be made to fail. */
public final class LocalServer implements OwnServer {
  private static final String PASSWORD = "throwaway";

  private final Path program;
  private final boolean mariaDb;
  private final List<String> options;
  private final Path folder;
  private final int port = Programs.freePort();
  private final Thread exitHook = new Thread(this::destroy);
  private volatile @Nullable Process process;

  /** Starts {@code NAMEDLOCK_MYSQLD}, else an installed server, else the distribution's MariaDB. */
  public static LocalServer start(String... options) {
    Path program =
        Optional.ofNullable(System.getenv("NAMEDLOCK_MYSQLD"))
            .map(Path::of)
            .or(() -> Programs.installed("mariadbd", "mysqld"))
            .orElseGet(LocalServer::packagedMariaDb);
    return start(program, options);
  }

  private static LocalServer start(Path program, String... options) {
    LocalServer server;
    try {
      server = new LocalServer(program, options);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.resume();
    return server;
  }

  /** Starts a Galera cluster of one node, from the distribution's packages. */
  public static LocalServer startGalera() {
    return start(
        packagedMariaDb(),
        "--wsrep-on=ON",
        "--wsrep-provider=" + Programs.fromPackages("usr/lib/galera/libgalera_smm.so", "galera-4"),
        "--wsrep-cluster-address=gcomm://",
        "--wsrep-node-address=127.0.0.1",
        "--wsrep-provider-options=gcache.size=4M;gmcast.listen_addr=tcp://127.0.0.1:"
            + Programs.freePort(),
        "--binlog-format=ROW");
  }

  private static Path packagedMariaDb() {
    return Programs.fromPackages("usr/sbin/mariadbd", "mariadb-server-core", "mariadb-client-core");
  }

  private LocalServer(Path program, String... options) throws IOException {
    this.program = program.toRealPath();
    this.options = List.of(options);
    String version =
        Programs.run(Programs.command(this.program, List.of("--no-defaults", "--version")));
    mariaDb = version.contains("MariaDB");
    folder = Files.createTempDirectory("namedlock");
    Runtime.getRuntime().addShutdownHook(exitHook);
    Programs.run(new ProcessBuilder("cp", "-R", template(version).toString(), folder + "/data"));
    Files.writeString(
        folder.resolve("init.sql"),
        """
        CREATE USER IF NOT EXISTS namedlock@'127.0.0.1' IDENTIFIED BY '%s';
        GRANT ALL ON *.* TO namedlock@'127.0.0.1' WITH GRANT OPTION;
        """
            .formatted(PASSWORD));
  }

  /** A freshly initialised data folder, cached because making one can take half a minute. */
  private Path template(String version) throws IOException {
    synchronized (LocalServer.class) {
      Path template = Programs.CACHE.resolve("data-" + Integer.toHexString(version.hashCode()));
      if (!Files.exists(template)) {
        Path fresh = Files.createTempDirectory(Files.createDirectories(Programs.CACHE), "init");
        List<String> arguments = arguments(fresh);
        if (mariaDb) {
          arguments.addAll(List.of("--skip-test-db", "--skip-name-resolve"));
          Programs.run(Programs.command(base().resolve("bin/mariadb-install-db"), arguments));
        } else {
          arguments.add("--initialize-insecure");
          Programs.run(Programs.command(program, arguments));
        }
        Files.move(fresh, template, StandardCopyOption.ATOMIC_MOVE);
      }
      return template;
    }
  }

  private Path base() {
    return program.resolve("../..").normalize();
  }

  private List<String> arguments(Path data) {
    List<String> arguments =
        new ArrayList<>(
            List.of(
                "--no-defaults",
                "--basedir=" + base(),
                "--datadir=" + data,
                "--innodb-use-native-aio=0"));
    arguments.add(mariaDb ? "--innodb-log-file-size=16M" : "--innodb-redo-log-capacity=16M");
    if (System.getProperty("user.name").equals("root")) {
      arguments.add("--user=root");
    }
    return arguments;
  }

  @Override
  public void resume() {
    List<String> arguments = arguments(folder.resolve("data"));
    arguments.addAll(
        List.of(
            "--bind-address=127.0.0.1",
            "--port=" + port,
            "--socket=" + folder.resolve("socket"),
            "--init-file=" + folder.resolve("init.sql"),
            "--tmpdir=" + folder,
            "--secure-file-priv=" + folder,
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            "--max-connections=500"));
    if (!mariaDb) {
      arguments.addAll(List.of("--loose-mysqlx=OFF", "--skip-log-bin", "--tls-version="));
    }
    arguments.addAll(options);
    Path log = folder.resolve("server.log");
    try {
      Process started = Programs.command(program, arguments).redirectOutput(log.toFile()).start();
      process = started;
      Instant deadline = Instant.now().plusSeconds(120);
      while (!answers()) {
        if (started.waitFor(50, MILLISECONDS) || Instant.now().isAfter(deadline)) {
          throw new IllegalStateException(program + " did not start:\n" + Files.readString(log));
        }
      }
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void kill() {
    Process running = process;
    if (running != null) {
      Programs.awaitExit(running.destroyForcibly());
    }
  }

  @Override
  public String url() {
    return "jdbc:mysql://127.0.0.1:" + port + "/?allowPublicKeyRetrieval=true";
  }

  @Override
  public String user() {
    return "namedlock";
  }

  @Override
  public String password() {
    return PASSWORD;
  }

  @Override
  public void close() {
    Runtime.getRuntime().removeShutdownHook(exitHook);
    destroy();
  }

  private void destroy() {
    kill();
    Programs.delete(folder);
  }
}

package io.github.namedlock.testkit;

import java.io.IOException;
import java.util.Map;

/** Runs a command with an empty database in Spring's {@code SPRING_DATASOURCE_*} variables. */
public final class WithServer {
  private WithServer() {}

  public static void main(String[] command) throws IOException, InterruptedException {
    int status;
    try (Server server = Server.start()) {
      String database = server.createDatabase();
      ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
      builder
          .environment()
          .putAll(
              Map.of(
                  "SPRING_DATASOURCE_URL",
                  server.url(database),
                  "SPRING_DATASOURCE_USERNAME",
                  server.user(),
                  "SPRING_DATASOURCE_PASSWORD",
                  server.password()));
      status = builder.start().waitFor();
      server.execute("DROP DATABASE " + database);
    }
    System.exit(status);
  }
}

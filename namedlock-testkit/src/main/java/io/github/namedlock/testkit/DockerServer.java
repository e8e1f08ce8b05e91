package io.github.namedlock.testkit;

import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.mysql.MySQLContainer;

/** MySQL 8.4 through Testcontainers, on a fixed loopback port so that it can be restarted. */
final class DockerServer implements OwnServer {
  private final int port = Programs.freePort();
  private final MySQLContainer container =
      new MySQLContainer("mysql:8.4").withUsername("root").withCommand("--max-connections=500");

  static boolean isPossible() {
    return DockerClientFactory.instance().isDockerAvailable();
  }

  DockerServer() {
    container.setPortBindings(List.of("127.0.0.1:" + port + ":3306"));
    container.start();
  }

  @Override
  public String url() {
    return "jdbc:mysql://127.0.0.1:" + port + "/?allowPublicKeyRetrieval=true";
  }

  @Override
  public String user() {
    return "root";
  }

  @Override
  public String password() {
    return container.getPassword();
  }

  @Override
  public void kill() {
    container.getDockerClient().killContainerCmd(container.getContainerId()).exec();
  }

  @Override
  public void resume() {
    container.getDockerClient().startContainerCmd(container.getContainerId()).exec();
    for (int tries = 0; tries < 1200 && !answers(); tries++) {
      LockSupport.parkNanos(100_000_000);
    }
  }

  @Override
  public void close() {
    container.stop();
  }
}

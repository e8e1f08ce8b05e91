package io.github.namedlock.testkit;

import static java.util.Objects.requireNonNull;

import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import com.github.dockerjava.api.model.Ports;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.mysql.MySQLContainer;

/** MySQL 8.4 through Testcontainers. */
final class Docker {
  private Docker() {}

  static boolean answers() {
    return DockerClientFactory.instance().isDockerAvailable();
  }

  static Server start() {
    PortBinding loopback =
        new PortBinding(Ports.Binding.bindIp("127.0.0.1"), ExposedPort.tcp(3306));
    MySQLContainer container =
        new MySQLContainer("mysql:8.4")
            .withUsername("root")
            .withCommand("--max-connections=500")
            .withCreateContainerCmdModifier(
                command -> requireNonNull(command.getHostConfig()).withPortBindings(loopback));
    container.start();
    return new Remote(container.getJdbcUrl(), "root", container.getPassword(), container::stop);
  }
}

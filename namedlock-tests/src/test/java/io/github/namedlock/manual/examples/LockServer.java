package io.github.namedlock.manual.examples;

import io.github.namedlock.NamedLockDataSource;
import javax.sql.DataSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

@Configuration
public class LockServer {
  @Bean(defaultCandidate = false) // keeps Boot's own DataSource
  @NamedLockDataSource
  DataSource forLocks(Environment environment) {
    return new DriverManagerDataSource(
        environment.getRequiredProperty("locks.url"),
        environment.getRequiredProperty("locks.username"),
        environment.getRequiredProperty("locks.password"));
  }
}

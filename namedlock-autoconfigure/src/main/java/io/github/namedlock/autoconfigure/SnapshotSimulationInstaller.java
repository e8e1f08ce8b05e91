package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.tx.SimulatedSnapshots;
import java.sql.Connection;
import java.util.List;
import java.util.Locale;
import javax.sql.DataSource;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** In {@code in-process} mode alone, puts {@link SimulatedSnapshots} around each pool. */
final class SnapshotSimulationInstaller implements BeanPostProcessor {
  private final Environment environment;

  SnapshotSimulationInstaller(Environment environment) {
    this.environment = environment;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    boolean pool =
        bean instanceof DataSource
            && !(bean instanceof DelegatingDataSource || bean instanceof AbstractRoutingDataSource);
    return pool
            && NamedLockProperties.from(environment).mode() == NamedLockProperties.Mode.IN_PROCESS
        ? Proxies.around(bean, new SimulatedSnapshots(isRepeatableReadByDefault(bean)))
        : bean;
  }

  /** It is on MySQL, unless the pool is set to another level. A test slice replaces the pool. */
  private boolean isRepeatableReadByDefault(Object pool) {
    String level =
        Binder.get(environment)
            .bind("spring.datasource.hikari.transaction-isolation", String.class)
            .orElse("");
    BeanWrapper settings = new BeanWrapperImpl(pool);
    // The first is Hikari's name for it, and the second that of the other pools.
    for (String setting : List.of("transactionIsolation", "defaultTransactionIsolation")) {
      if (settings.isReadableProperty(setting) && settings.getPropertyValue(setting) != null) {
        level = String.valueOf(settings.getPropertyValue(setting));
      }
    }
    return List.of(
            "",
            "-1",
            "TRANSACTION_REPEATABLE_READ",
            String.valueOf(Connection.TRANSACTION_REPEATABLE_READ))
        .contains(level.strip().toUpperCase(Locale.ROOT));
  }
}

package io.github.namedlock.autoconfigure;

import io.github.namedlock.NamedLockDataSource;
import io.github.namedlock.internal.method.InvalidLockException;
import io.github.namedlock.internal.mysql.ConnectionSource;
import java.util.List;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.env.Environment;

/** Picks the {@code DataSource} bean that lock connections come from. */
final class LockDataSources {
  private LockDataSources() {}

  static ConnectionSource connections(
      ConfigurableListableBeanFactory beans,
      Environment environment,
      ConnectionSource.Login overrides) {
    List<String> all =
        List.of(
            BeanFactoryUtils.beanNamesForTypeIncludingAncestors(
                beans, DataSource.class, true, false));
    List<String> marked =
        all.stream()
            .filter(name -> beans.findAnnotationOnBean(name, NamedLockDataSource.class) != null)
            .toList();
    if (marked.size() > 1) {
      throw new InvalidLockException(
          "Several beans are marked @NamedLockDataSource: " + marked + ".", "Mark only one.");
    }
    DataSource source =
        marked.isEmpty()
            ? beans.getBeanProvider(DataSource.class).getIfUnique()
            : beans.getBean(marked.get(0), DataSource.class);
    // Locks are released, and running work has ended, before any DataSource closes.
    all.forEach(name -> beans.registerDependentBean(name, Node.BEAN_NAME));
    UnaryOperator<String> property =
        key -> environment.resolvePlaceholders("${spring.datasource." + key + ":}");
    return new ConnectionSource(
        source,
        marked.isEmpty() ? overrides : new ConnectionSource.Login(null, null, null),
        new ConnectionSource.Login(
            property.apply("url"), property.apply("username"), property.apply("password")),
        all.isEmpty()
            ? "the application has no DataSource. Set spring.datasource.url. With R2DBC, where Boot"
                + " ignores that, set namedlock.datasource.url, .username and .password. In"
                + " tests, set namedlock.mode=in-process"
            : "there are several DataSource beans, "
                + all
                + ", and none is primary. Mark the one for locks with @NamedLockDataSource");
  }
}

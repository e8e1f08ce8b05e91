package io.github.namedlock.transactions;

import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.arjuna.ats.arjuna.common.ObjectStoreEnvironmentBean;
import com.arjuna.ats.arjuna.common.arjPropertyManager;
import com.arjuna.ats.internal.jta.transaction.arjunacore.TransactionSynchronizationRegistryImple;
import com.arjuna.common.internal.util.propertyservice.BeanPopulator;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.agroal.api.security.NamePrincipal;
import io.agroal.api.security.SimplePassword;
import io.agroal.narayana.NarayanaTransactionIntegration;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.transactions.JpaTransactionTest.Accounts;
import jakarta.persistence.EntityManagerFactory;
import java.sql.SQLException;
import java.util.Map;
import javax.sql.DataSource;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.jdbc.connections.spi.AbstractDataSourceBasedMultiTenantConnectionProviderImpl;
import org.hibernate.engine.transaction.jta.platform.internal.JBossStandAloneJtaPlatform;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.jta.JtaTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** JPA transactions whose connection Spring never sees. */
class UnboundConnectionTest extends ServerTest {

  @BeforeEach
  void createTable() {
    outsider.createCounter();
  }

  private static LocalContainerEntityManagerFactoryBean factory(Map<String, Object> properties) {
    var factory = new LocalContainerEntityManagerFactoryBean();
    factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
    factory.setManagedTypes(PersistenceManagedTypes.of(Account.class.getName()));
    factory.setJpaPropertyMap(properties);
    return factory;
  }

  private void assertCheckedAndFenced(App node) {
    Accounts accounts = node.get(Accounts.class);
    node.inTransaction(() -> accounts.increment(() -> {}));
    assertThatThrownBy(
            () ->
                node.inTransaction(
                    () -> {
                      accounts.load(2);
                      assertThat(TransactionSynchronizationManager.getResourceMap().values())
                          .noneMatch(ConnectionHolder.class::isInstance);
                      inThread(() -> accounts.increment(() -> {})).result();
                      accounts.increment(() -> {});
                    }))
        .isInstanceOf(NamedLockStaleReadException.class)
        .hasMessageContaining("REPEATABLE READ");
    assertThatThrownBy(() -> accounts.increment(() -> outsider.killHolder("counter")))
        .isInstanceOf(NamedLockLostException.class);
    assertThat(outsider.total()).isEqualTo(2);
  }

  static class Tenants {
    @Bean
    LocalContainerEntityManagerFactoryBean entityManagerFactory(DataSource dataSource) {
      return factory(
          Map.of(
              "hibernate.multi_tenant_connection_provider", new OneDatabase(dataSource),
              "hibernate.tenant_identifier_resolver", new OneTenant()));
    }

    @Bean
    PlatformTransactionManager transactionManager(EntityManagerFactory factory) {
      return new JpaTransactionManager(factory);
    }
  }

  static class OneDatabase
      extends AbstractDataSourceBasedMultiTenantConnectionProviderImpl<String> {
    private static final long serialVersionUID = 1;
    private final transient DataSource dataSource;

    OneDatabase(DataSource dataSource) {
      this.dataSource = dataSource;
    }

    @Override
    protected DataSource selectAnyDataSource() {
      return dataSource;
    }

    @Override
    protected DataSource selectDataSource(String tenant) {
      return dataSource;
    }
  }

  static class OneTenant implements CurrentTenantIdentifierResolver<String> {
    @Override
    public String resolveCurrentTenantIdentifier() {
      return "tenant";
    }

    @Override
    public boolean validateExistingCurrentSessions() {
      return false;
    }
  }

  @Test
  void aTenantsTransactionIsCheckedThroughItsSession() {
    assertCheckedAndFenced(app(Tenants.class, Accounts.class).start());
  }

  @Test
  void aJtaTransactionIsCheckedThroughItsSession() throws SQLException {
    arjPropertyManager.getCoordinatorEnvironmentBean().setTransactionStatusManagerEnable(false);
    BeanPopulator.getDefaultInstance(ObjectStoreEnvironmentBean.class)
        .setObjectStoreDir("target/narayana");
    var narayana = com.arjuna.ats.jta.TransactionManager.transactionManager();
    var registry = new TransactionSynchronizationRegistryImple();
    var settings = new AgroalDataSourceConfigurationSupplier();
    settings
        .connectionPoolConfiguration()
        .maxSize(4)
        .transactionIntegration(new NarayanaTransactionIntegration(narayana, registry))
        .connectionFactoryConfiguration()
        .jdbcUrl(server.url(database))
        .principal(new NamePrincipal(server.user()))
        .credential(new SimplePassword(server.password()));
    var factory =
        factory(Map.of("hibernate.transaction.jta.platform", new JBossStandAloneJtaPlatform()));
    factory.setJtaDataSource(closeLater(AgroalDataSource.from(settings)));
    JtaTransactionManager manager = new JtaTransactionManager(narayana);
    manager.setTransactionSynchronizationRegistry(registry);
    assertCheckedAndFenced(
        app(Accounts.class)
            .bean("entityManagerFactory", LocalContainerEntityManagerFactoryBean.class, factory)
            .bean("transactionManager", JtaTransactionManager.class, manager)
            .start());
  }
}

package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.tx.hibernate.HibernateSession;
import jakarta.persistence.EntityManager;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;

/** Reaches the {@code EntityManager}s that work opens after its lock has been taken. */
public final class NewEntityManagers {
  private NewEntityManagers() {}

  /** Does nothing unless the bean is the factory bean of an {@code EntityManagerFactory}. */
  @SuppressWarnings("unchecked")
  public static void bypassCachesUnderLock(Object bean, BooleanSupplier underLock) {
    if (Jpa.HIBERNATE && bean instanceof AbstractEntityManagerFactoryBean factory) {
      // There is room for one initializer, and no getter for the application's own.
      var own =
          (Consumer<EntityManager>)
              new DirectFieldAccessor(factory).getPropertyValue("entityManagerInitializer");
      Consumer<EntityManager> bypass = new CacheBypass(underLock);
      factory.setEntityManagerInitializer(own == null ? bypass : own.andThen(bypass));
    }
  }

  /** A class of its own, so that the one around it can be loaded without JPA. */
  private record CacheBypass(BooleanSupplier underLock) implements Consumer<EntityManager> {
    @Override
    public void accept(EntityManager manager) {
      HibernateSession session = underLock.getAsBoolean() ? HibernateSession.of(manager) : null;
      if (session != null) {
        session.bypassCaches(true);
      }
    }
  }
}

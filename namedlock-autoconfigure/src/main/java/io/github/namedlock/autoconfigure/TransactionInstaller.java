package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.tx.CommitFence;
import io.github.namedlock.internal.tx.ManagerInterceptor;
import io.github.namedlock.internal.tx.ManagerListener;
import io.github.namedlock.internal.tx.NewEntityManagers;
import io.github.namedlock.internal.tx.TransactionTracker;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.HierarchicalBeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.Ordered;
import org.springframework.core.PriorityOrdered;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;

/**
 * Connects the tracker and the commit fence to every transaction manager bean, and the bypass of
 * caches to every {@code EntityManagerFactory}. Those may be created long before the {@link Node}.
 */
final class TransactionInstaller implements BeanPostProcessor, PriorityOrdered {
  final TransactionTracker tracker = new TransactionTracker(this::isUnderLock);

  private final Set<Object> listenedTo =
      Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));

  /** Until it exists no lock is held, so there is nothing to check. */
  private volatile @Nullable Node node;

  void activate(Node node, ListableBeanFactory beans) {
    this.node = node;
    // These post-processors never see the managers of a parent context.
    if (beans instanceof HierarchicalBeanFactory child
        && child.getParentBeanFactory() instanceof ListableBeanFactory parent) {
      BeanFactoryUtils.beansOfTypeIncludingAncestors(parent, ConfigurableTransactionManager.class)
          .values()
          .forEach(this::listenTo);
    }
  }

  @Override
  public int getOrder() {
    return Ordered.LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof ConfigurableTransactionManager manager) {
      listenTo(manager);
    } else if (bean instanceof PlatformTransactionManager) {
      return Proxies.around(bean, new ManagerInterceptor(tracker, this::fence));
    }
    NewEntityManagers.bypassCachesUnderLock(bean, this::isUnderLock);
    return bean;
  }

  private void listenTo(ConfigurableTransactionManager configurable) {
    if (configurable instanceof PlatformTransactionManager manager && listenedTo.add(manager)) {
      configurable.addListener(new ManagerListener(manager, tracker, this::fence));
    }
  }

  @Nullable CommitFence fence() {
    Node active = node;
    return active == null ? null : active.fence;
  }

  private boolean isUnderLock() {
    Node active = node;
    return active != null && active.engine.holdsAny();
  }
}

package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.tx.CommitFence;
import io.github.namedlock.internal.tx.OpenTransactions;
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
import org.springframework.transaction.support.ResourceTransactionManager;

/** Adds the commit fence, and the listener that follows transactions, to every manager bean. */
final class FenceInstaller implements BeanPostProcessor, PriorityOrdered {
  private final Set<Object> fenced =
      Collections.synchronizedSet(Collections.newSetFromMap(new IdentityHashMap<>()));
  private volatile @Nullable CommitFence fence;

  /** Until the node exists no lock is held, so the listeners have nothing to do. */
  void activate(CommitFence fence, ListableBeanFactory beans) {
    this.fence = fence;
    // These post-processors never see the managers of a parent context.
    if (beans instanceof HierarchicalBeanFactory child
        && child.getParentBeanFactory() instanceof ListableBeanFactory parent) {
      BeanFactoryUtils.beansOfTypeIncludingAncestors(parent, PlatformTransactionManager.class)
          .values()
          .forEach(this::install);
    }
  }

  @Override
  public int getOrder() {
    return Ordered.LOWEST_PRECEDENCE;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    install(bean);
    return bean;
  }

  private boolean isUnderLock() {
    CommitFence active = fence;
    return active != null && active.isUnderLock();
  }

  private void install(Object bean) {
    if (bean instanceof PlatformTransactionManager manager
        && bean instanceof ConfigurableTransactionManager configurable
        && fenced.add(bean)) {
      configurable.addListener(CommitFence.listener(manager, () -> fence));
      if (bean instanceof ResourceTransactionManager local) {
        configurable.addListener(new OpenTransactions(local, this::isUnderLock));
      }
    }
  }
}

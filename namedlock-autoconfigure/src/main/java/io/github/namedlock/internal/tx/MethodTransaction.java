package io.github.namedlock.internal.tx;

import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NESTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NEVER;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_NOT_SUPPORTED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRED;
import static org.springframework.transaction.TransactionDefinition.PROPAGATION_REQUIRES_NEW;

import java.lang.reflect.Method;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.annotation.TransactionManagementConfigurer;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.util.function.SingletonSupplier;

/** What a locked method's {@code @Transactional} will do, once the lock is held. */
public final class MethodTransaction {
  /** For work that declares nothing, and so joins the caller's transaction if there is one. */
  public static final MethodTransaction NONE = new MethodTransaction("", null, () -> null);

  private static final AnnotationTransactionAttributeSource ANNOTATIONS =
      new AnnotationTransactionAttributeSource(false);

  private final String methodName;
  private final @Nullable TransactionAttribute attribute;
  private final Supplier<@Nullable Object> manager;

  private MethodTransaction(
      String methodName,
      @Nullable TransactionAttribute attribute,
      Supplier<@Nullable Object> manager) {
    this.methodName = methodName;
    this.attribute = attribute;
    this.manager = manager;
  }

  public static MethodTransaction of(Method method, Class<?> type, BeanFactory beans) {
    TransactionAttribute attribute = ANNOTATIONS.getTransactionAttribute(method, type);
    return attribute == null
        ? NONE
        : new MethodTransaction(
            method.getName(),
            attribute,
            SingletonSupplier.of(() -> new ManagerLookup().find(attribute, type, beans)));
  }

  private boolean has(int propagation) {
    return attribute != null && attribute.getPropagationBehavior() == propagation;
  }

  /** Whether it sets the caller's transaction aside, provided that is of its own manager. */
  boolean suspendsCaller() {
    return has(PROPAGATION_REQUIRES_NEW) || has(PROPAGATION_NOT_SUPPORTED);
  }

  /** Whether it is read-write, and joins the caller's transaction if there is one. */
  boolean writesInCallers() {
    return attribute != null
        && !attribute.isReadOnly()
        && !suspendsCaller()
        && !has(PROPAGATION_NEVER);
  }

  /** The manager that it uses, without any proxy. Looked up on first use. */
  @Nullable Object manager() {
    return manager.get();
  }

  /** Whether it starts a transaction, to which Spring gives this name. */
  boolean starts(@Nullable String transactionName) {
    return (has(PROPAGATION_REQUIRED) || has(PROPAGATION_REQUIRES_NEW) || has(PROPAGATION_NESTED))
        && transactionName != null
        && transactionName.endsWith("." + methodName);
  }

  /** Picks a manager by the rules of Spring's own transaction advice. */
  private static final class ManagerLookup extends TransactionAspectSupport {
    @Nullable Object find(TransactionAttribute attribute, Class<?> type, BeanFactory beans) {
      setBeanFactory(beans);
      beans
          .getBeanProvider(TransactionManagementConfigurer.class)
          .ifAvailable(
              configurer -> setTransactionManager(configurer.annotationDrivenTransactionManager()));
      TransactionManager found = determineTransactionManager(attribute, type);
      Object target = found == null ? null : AopProxyUtils.getSingletonTarget(found);
      return target != null ? target : found;
    }
  }
}

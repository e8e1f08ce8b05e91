package io.github.namedlock.internal.method;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.config.TaskManagementConfigUtils;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.config.TransactionManagementConfigUtils;

/** Tells whether Spring's own annotations work by proxy or are woven in ({@code ASPECTJ} mode). */
record AdviceModes(BeanFactory beans) {

  boolean weavesAsync() {
    return beans.containsBean(TaskManagementConfigUtils.ASYNC_EXECUTION_ASPECT_BEAN_NAME);
  }

  /** Of a class that is {@code @Transactional} as a whole, only the public methods are woven. */
  boolean weavesTransaction(Method method) {
    return beans.containsBean(TransactionManagementConfigUtils.TRANSACTION_ASPECT_BEAN_NAME)
        && !Modifier.isStatic(method.getModifiers())
        && (Modifier.isPublic(method.getModifiers()) || hasOwnTransaction(method));
  }

  /** An annotation on the class is not meant for a method that no proxy can see. */
  boolean proxiesTransaction(Method method) {
    return beans.containsBean(TransactionManagementConfigUtils.TRANSACTION_ADVISOR_BEAN_NAME)
        && ((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC)) == 0
            || hasOwnTransaction(method));
  }

  private static boolean hasOwnTransaction(Method method) {
    MergedAnnotations annotations = MergedAnnotations.from(method);
    return annotations.isPresent(Transactional.class)
        || annotations.isPresent("jakarta.transaction.Transactional");
  }
}

package io.github.namedlock.autoconfigure;

import io.github.namedlock.MysqlNamedLock;
import java.lang.reflect.Method;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.TypeReference;
import org.springframework.beans.factory.aot.BeanRegistrationAotContribution;
import org.springframework.beans.factory.aot.BeanRegistrationAotProcessor;
import org.springframework.beans.factory.support.RegisteredBean;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ReflectionUtils;

/** What the library reaches by reflection or as a resource, for native images. */
final class LockHints implements RuntimeHintsRegistrar, BeanRegistrationAotProcessor {

  @Override
  public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
    BindableRuntimeHintsRegistrar.forTypes(NamedLockProperties.class).registerHints(hints);
    hints.resources().registerPattern("io/github/namedlock/tables-v*.sql");
    hints.resources().registerPattern("io/github/namedlock/internal/page/page.*");
    Stream.of(
            Stream.of("org.springframework.orm.jpa.AbstractEntityManagerFactoryBean"),
            Stream.of(
                    "AbstractPersistentCollection",
                    "PersistentArrayHolder",
                    "PersistentBag",
                    "PersistentIdentifierBag",
                    "PersistentList",
                    "PersistentMap",
                    "PersistentSet")
                .map("org.hibernate.collection.spi."::concat))
        .flatMap(types -> types)
        .forEach(
            type ->
                hints
                    .reflection()
                    .registerType(TypeReference.of(type), MemberCategory.DECLARED_FIELDS));
    Stream.of(
            "io.github.namedlock.internal.method.NameTemplate$Root",
            "com.zaxxer.hikari.HikariConfig",
            "com.zaxxer.hikari.HikariCredentialsProvider")
        .forEach(
            type ->
                hints
                    .reflection()
                    .registerType(TypeReference.of(type), MemberCategory.INVOKE_PUBLIC_METHODS));
    // The library looks these up by name, to learn which pools and drivers are there.
    Stream.of(
            "com.zaxxer.hikari.HikariDataSource",
            "com.alibaba.druid.pool.DruidDataSource",
            "org.apache.tomcat.jdbc.pool.PooledConnection",
            "com.mysql.cj.jdbc.JdbcConnection",
            "org.mariadb.jdbc.Connection")
        .forEach(type -> hints.reflection().registerType(TypeReference.of(type)));
  }

  /** Templates read the arguments' properties, and validation reads the bean's class files. */
  @Override
  public @Nullable BeanRegistrationAotContribution processAheadOfTime(RegisteredBean bean) {
    Set<Method> locked =
        MethodIntrospector.selectMethods(
            bean.getBeanClass(),
            (ReflectionUtils.MethodFilter)
                method -> AnnotatedElementUtils.hasAnnotation(method, MysqlNamedLock.class));
    if (locked.isEmpty()) {
      return null;
    }
    return (generation, code) -> {
      RuntimeHints hints = generation.getRuntimeHints();
      for (Method method : locked) {
        hints.resources().registerType(method.getDeclaringClass());
        hints
            .reflection()
            .registerType(method.getDeclaringClass(), MemberCategory.INVOKE_DECLARED_METHODS);
        new BindingReflectionHintsRegistrar()
            .registerReflectionHints(hints.reflection(), method.getGenericParameterTypes());
        Stream.of(method.getParameterTypes())
            .filter(type -> !type.isPrimitive() && !type.isArray())
            .forEach(
                type ->
                    hints.reflection().registerType(type, MemberCategory.INVOKE_PUBLIC_METHODS));
      }
    };
  }
}

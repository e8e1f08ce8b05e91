package io.github.namedlock.entities;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.benmanes.caffeine.jcache.spi.CaffeineCachingProvider;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Waits;
import jakarta.persistence.Cacheable;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import java.util.List;
import java.util.Map;
import javax.cache.CacheManager;
import org.hibernate.annotations.Cache;
import org.hibernate.annotations.CacheConcurrencyStrategy;
import org.hibernate.boot.spi.SessionFactoryOptions;
import org.hibernate.cache.jcache.internal.JCacheRegionFactory;
import org.hibernate.jpa.HibernateHints;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.orm.jpa.SharedEntityManagerCreator;

/** Each node has a second-level cache and a query cache of its own. */
class CacheTest extends JpaTest {

  @Entity(name = "Cached")
  @Cacheable
  @Cache(region = "cached", usage = CacheConcurrencyStrategy.READ_WRITE)
  static class Cached {
    @Id int id;
    int total;
  }

  private int id;

  @Override
  Class<?> model() {
    return CacheTest.class;
  }

  @Override
  App newNode() {
    String cache = "spring.jpa.properties.hibernate.cache.";
    return super.newNode()
        .with(
            cache + "use_second_level_cache=true",
            cache + "use_query_cache=true",
            cache + "region.factory_class=" + OwnRegions.class.getName(),
            "spring.jpa.properties.hibernate.javax.cache.missing_cache_strategy=create");
  }

  /** JCache would otherwise share one manager between the nodes, and close it with the first. */
  public static class OwnRegions extends JCacheRegionFactory {
    private static final long serialVersionUID = 1;

    @Override
    protected CacheManager resolveCacheManager(
        SessionFactoryOptions options, Map<String, Object> properties) {
      return new CaffeineCachingProvider().getCacheManager();
    }
  }

  @BeforeEach
  void insertAndCacheRow() {
    node.jdbc().update("INSERT INTO cached (id, total) VALUES (?, 0)", ++id);
    assertThat(total()).isZero();
    assertThat(queriedTotal()).isZero();
    assertThat(statementsOf(() -> assertThat(total() + queriedTotal()).isZero())).isZero();
  }

  private int total() {
    return entities.find(Cached.class, id).total;
  }

  private int queriedTotal() {
    return entities
        .createQuery("select total from Cached where id = :id", Integer.class)
        .setParameter("id", id)
        .setHint(HibernateHints.HINT_CACHEABLE, true)
        .getSingleResult();
  }

  private void setTotalBehindTheCache(int total) {
    node.jdbc().update("UPDATE cached SET total = ? WHERE id = ?", total, id);
  }

  @Test
  void twoNodesLoseNoIncrement() {
    try (App second = newNode().start()) {
      Waits.inParallel(
          2,
          i -> {
            App own = List.of(node, second).get(i);
            EntityManager manager =
                SharedEntityManagerCreator.createSharedEntityManager(
                    own.get(EntityManagerFactory.class));
            for (int call = 0; call < 50; call++) {
              own.get(Work.class).locked(id, () -> manager.find(Cached.class, id).total++);
            }
          });
    }
    assertThat(
            node.jdbc().queryForObject("SELECT total FROM cached WHERE id = ?", Integer.class, id))
        .isEqualTo(100);
  }

  @Test
  void readsUnderALockAndOutsideATransactionGoToTheDatabase() {
    setTotalBehindTheCache(5);
    assertThat(total() + queriedTotal()).isZero();
    node.locks()
        .run("stock", () -> assertThat(List.of(total(), queriedTotal())).containsExactly(5, 5));
  }

  @Test
  void aRequestsEntityManagerBypassesTheCachesOnlyWhileItHasALock() {
    setTotalBehindTheCache(5);
    node.inView(
        () -> {
          work.locked(id, () -> assertThat(List.of(total(), queriedTotal())).containsExactly(5, 5));
          entities.clear();
          assertThat(statementsOf(() -> assertThat(total()).isNotNegative())).isZero();
        });
  }

  @Test
  void anEntityThatCameFromTheCacheBeforeTheLockIsMadeCurrent() {
    setTotalBehindTheCache(5);
    node.inView(
        () -> {
          Cached stale = entities.find(Cached.class, id);
          assertThat(stale.total).isZero();
          work.locked(stale, () -> assertThat(stale.total).isEqualTo(5));
        });
  }

  @Test
  void aLockThatATransactionKeepsKeepsTheCachesBypassed() {
    setTotalBehindTheCache(5);
    node.inReadCommitted(
        () -> {
          work.locked(id, () -> {});
          work.locked(id, () -> assertThat(total()).isEqualTo(5));
        });
  }
}

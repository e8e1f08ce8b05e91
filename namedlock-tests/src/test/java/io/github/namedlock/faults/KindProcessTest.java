package io.github.namedlock.faults;

import static io.github.namedlock.support.Waits.await;
import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static io.github.namedlock.support.Waits.latch;
import static io.github.namedlock.support.Waits.sleep;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.support.App;
import io.github.namedlock.support.Kind;
import io.github.namedlock.support.ServerTest;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A node that has one lock of each kind, and leads, is killed or frozen. */
@Tag("any-boot")
@Tag("slow")
class KindProcessTest extends ServerTest {

  private static final int LOCKS = Kind.values().length + 1;

  private final CountDownLatch rivalsInside = new CountDownLatch(LOCKS);

  private ChildNode holderWithRivals(String lease) throws InterruptedException {
    outsider.takeSlot(Kind.PERMIT.lock, 'p', 0);
    ChildNode holder =
        closeLater(new ChildNode(server, server.url(database), "namedlock.lease=" + lease));
    holder.jvm.send("hold-every-kind");
    for (int i = 0; i < LOCKS; i++) {
      assertThat(holder.next()).isEqualTo("holding");
    }
    App node = app().with("namedlock.timeout=1h").start();
    for (Kind kind : Kind.values()) {
      inThread(() -> node.locks().run(kind.lock, kind.rival(), rivalsInside::countDown));
    }
    node.locks()
        .lead(
            "outbox",
            () -> {
              rivalsInside.countDown();
              latch().await();
            });
    eventually(() -> assertThat(node.waiters()).isEqualTo(LOCKS));
    sleep(300);
    assertThat(rivalsInside.getCount()).isEqualTo(LOCKS);
    return holder;
  }

  /** No lease or timeout can end during this test, so only the death can free the locks. */
  @Test
  void aKilledNodesLocksGoToItsRivals() throws Exception {
    holderWithRivals("1h").close();

    await(rivalsInside);
  }

  @Test
  void aFrozenNodesLocksGoToItsRivalsAndItIsToldOnWaking() throws Exception {
    ChildNode holder = holderWithRivals("6");

    holder.jvm.signal("STOP");
    await(rivalsInside);
    holder.jvm.signal("CONT");

    for (int i = 0; i < LOCKS; i++) {
      assertThat(holder.next()).isEqualTo("told");
    }
  }
}

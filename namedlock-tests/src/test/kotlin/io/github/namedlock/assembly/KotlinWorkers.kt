package io.github.namedlock.assembly

import io.github.namedlock.MysqlNamedLock
import java.util.concurrent.Executor
import java.util.function.Consumer
import org.springframework.context.event.EventListener
import org.springframework.scheduling.annotation.Scheduled

open class KotlinDirect(private val body: Runnable) : Runnable, Consumer<Executor> {
  @MysqlNamedLock("a", timeout = "0") override fun run() = body.run()

  override fun accept(executor: Executor) {}
}

class KotlinWorkers {
  open class ViaThis(body: Runnable) : KotlinDirect(body) {
    override fun accept(executor: Executor) = run()
  }

  open class ViaLambda(body: Runnable) : KotlinDirect(body) {
    override fun accept(executor: Executor) {
      val times = executor.hashCode() and 0
      executor.execute { for (time in 0..times) run() }
    }
  }

  open class ViaExecutor(body: Runnable) : KotlinDirect(body) {
    override fun accept(executor: Executor) = executor.execute(this)
  }

  open class ViaScheduler(private val body: Runnable) : Runnable, Consumer<Executor> {
    @Scheduled(fixedRate = 100) @MysqlNamedLock("a", timeout = "0") override fun run() = body.run()

    override fun accept(executor: Executor) {}
  }

  open class ViaEvent(private val body: Runnable) : Runnable, Consumer<Executor> {
    @EventListener(Int::class) @MysqlNamedLock("a", timeout = "0") override fun run() = body.run()

    override fun accept(executor: Executor) {}
  }
}

open class KotlinOverloads {
  @JvmOverloads @MysqlNamedLock("k:#{#id}") open fun work(id: Int = 1) {}
}

open class KotlinDefaults {
  @MysqlNamedLock("k:#{#id}") open fun work(id: Int = 1) {}

  @MysqlNamedLock("k:#{#id}") open fun work(id: String, suffix: String) {}

  open fun fluent() = apply { println("$this") }
}

@file:JvmName("Coroutines")

package io.github.namedlock.methods

import io.github.namedlock.MysqlNamedLock
import io.github.namedlock.OnBusy
import java.util.concurrent.atomic.AtomicInteger
import java.util.function.BooleanSupplier
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.reactor.mono
import org.springframework.scheduling.annotation.EnableScheduling
import org.springframework.scheduling.annotation.Scheduled

open class SuspendingWork {
  @MysqlNamedLock("k:#{#id}")
  open suspend fun twice(id: Int, look: BooleanSupplier): List<Boolean> {
    val before = look.asBoolean
    delay(20)
    return listOf(before, look.asBoolean)
  }

  @MysqlNamedLock("flow")
  open fun looks(look: BooleanSupplier): Flow<Boolean> = flow {
    repeat(2) {
      delay(10)
      emit(look.asBoolean)
    }
  }

  @MysqlNamedLock("endless", timeout = "0", onBusy = OnBusy.SKIP)
  open suspend fun endless(): String? = awaitCancellation()
}

@EnableScheduling
open class SuspendingJob(private val runs: AtomicInteger) {
  @Scheduled(fixedRateString = "P10000D")
  @MysqlNamedLock("job")
  open suspend fun run() {
    delay(5)
    runs.incrementAndGet()
  }
}

open class SuspendingSelfCall {
  @MysqlNamedLock("a") open suspend fun work() = delay(1)

  open suspend fun caller() {
    delay(1)
    work()
    delay(1)
  }
}

fun call(work: SuspendingWork, id: Int, look: BooleanSupplier) = mono { work.twice(id, look) }

fun collect(work: SuspendingWork, look: BooleanSupplier) = mono { work.looks(look).toList() }

fun endless(work: SuspendingWork) = mono { work.endless() ?: "skipped" }

package io.github.namedlock.validation

import io.github.namedlock.MysqlNamedLock
import kotlin.concurrent.timerTask
import kotlin.properties.Delegates
import kotlinx.coroutines.CoroutineExceptionHandler
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.runBlocking
import org.slf4j.Logger
import org.slf4j.LoggerFactory

fun retry(work: () -> Unit) = work()

fun <T : Any> T.logger(): Logger = LoggerFactory.getLogger(javaClass)

class KotlinBeans {
  open class Base {
    @MysqlNamedLock("a") open fun work() {}
  }

  open class ByReference : Base() {
    open fun caller() = retry(::work)
  }

  open class ByReferenceToHelper : Base() {
    open fun caller() = retry(::helper)

    private fun helper() = work()
  }

  open class InApply : Base() {
    open fun caller() = apply { runBlocking { work() } }
  }

  open class InInlinedLambda : Base() {
    open fun caller(items: Flow<Int>) = items.map { work() }
  }

  interface WithDefault {
    @MysqlNamedLock("a") fun work()

    fun caller() = work()
  }

  open class InInterface : WithDefault {
    override fun work() {}
  }

  interface WithHarmlessDefault {
    @MysqlNamedLock("b") fun other() {}

    fun name() = toString()
  }

  open class Harmless(private val self: Base? = null) : Base(), WithHarmlessDefault {
    private val log = logger()
    private var count: Int by Delegates.notNull()
    private val handler = CoroutineExceptionHandler { _, error -> log.warn("failed", error) }

    private fun weight(item: Int) = item + count

    open fun sorted(items: List<Int>) = items.sortedBy { weight(it) }

    open fun mapped(items: Flow<Int>) = items.map { weight(it) }

    open fun task() = timerTask { weight(1) }

    open fun viaProxy() = retry(self!!::work)

    @MysqlNamedLock("c")
    open suspend fun suspends(): Int {
      delay(1)
      return 1
    }
  }
}

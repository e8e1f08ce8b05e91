package io.github.namedlock.methods

import io.github.namedlock.MysqlNamedLock
import java.util.function.BooleanSupplier

data class Parcel(val id: Int, val content: Any?, val isUrgent: Boolean = false)

@Suppress("ArrayInDataClass") data class Checksum(val bytes: ByteArray)

open class Parcels {
  @MysqlNamedLock("#{#parcels.![id]}:#{#parcels.^[urgent].isUrgent}")
  open fun send(parcels: List<Parcel>, body: BooleanSupplier) = body.asBoolean
}

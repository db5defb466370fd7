package chrysaor;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import org.apache.hadoop.io.serializer.SerializationFactory;
import org.apache.hadoop.io.serializer.Serializer;
import org.apache.hadoop.mapred.JobConf;

/** A map's output pairs, serialized as the records that {@link KeyOrder} describes. */
final class RecordBuffer<K, V> extends OutputStream {
  byte[] data;
  int size;

  private final Class<K> keyClass;
  private final Class<V> valueClass;
  private final Serializer<K> keys;
  private final Serializer<V> values;

  @SuppressWarnings("unchecked")
  RecordBuffer(JobConf job, byte[] room) throws IOException {
    data = room;
    var serializations = new SerializationFactory(job);
    keyClass = (Class<K>) job.getMapOutputKeyClass();
    valueClass = (Class<V>) job.getMapOutputValueClass();
    keys = serializations.getSerializer(keyClass);
    values = serializations.getSerializer(valueClass);
    if (keys == null || values == null) {
      throw new IOException("No serializer for " + (keys == null ? keyClass : valueClass));
    }
    keys.open(this);
    values.open(this);
  }

  /** Returns where the record starts. */
  int append(K key, V value) throws IOException {
    if (key.getClass() != keyClass || value.getClass() != valueClass) {
      throw new IOException("Type mismatch in map output: expected %s and %s, received %s and %s"
          .formatted(keyClass.getName(), valueClass.getName(), key.getClass().getName(),
              value.getClass().getName()));
    }
    int record = size, keyStart = reserve(KeyOrder.HEADER) + KeyOrder.HEADER;
    keys.serialize(key);
    int valueStart = size;
    values.serialize(value);
    KeyOrder.INT.set(data, record, valueStart - keyStart);
    KeyOrder.INT.set(data, record + Integer.BYTES, size - valueStart);
    return record;
  }

  @Override
  public void write(int oneByte) {
    int start = reserve(1);
    data[start] = (byte) oneByte;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    int start = reserve(length);
    System.arraycopy(bytes, offset, data, start, length);
  }

  private int reserve(int length) {
    if (length > data.length - size) {
      long wanted = Math.max(2L * data.length, (long) size + length);
      data = Arrays.copyOf(data, (int) Math.min(wanted, Integer.MAX_VALUE - 8));
    }
    size += length;
    return size - length;
  }
}

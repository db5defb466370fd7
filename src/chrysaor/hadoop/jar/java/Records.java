package chrysaor;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;

/** A message to or from Python: lines of URL-encoded fields, up to an empty line. */
final class Records {
  private final List<String[]> records = new ArrayList<>();

  Records add(String kind, Object... fields) {
    var record = new String[fields.length + 1];
    record[0] = kind;
    for (int i = 0; i < fields.length; i++) {
      record[i + 1] = String.valueOf(fields[i]);
    }
    records.add(record);
    return this;
  }

  /** The records of one kind. Their fields are numbered from 1. */
  List<String[]> all(String kind) {
    return records.stream().filter(record -> record[0].equals(kind)).toList();
  }

  static Records read(BufferedReader in) throws IOException {
    var message = new Records();
    for (String line; !"".equals(line = in.readLine()); ) {
      if (line == null) {
        throw new IOException("Chrysaor has ended");
      }
      var record = line.split(" ", -1);
      for (int i = 0; i < record.length; i++) {
        record[i] = URLDecoder.decode(record[i], UTF_8);
      }
      message.records.add(record);
    }
    return message;
  }

  void write(Writer out) throws IOException {
    for (var record : records) {
      for (int i = 0; i < record.length; i++) {
        out.append(URLEncoder.encode(record[i], UTF_8)).append(i + 1 < record.length ? ' ' : '\n');
      }
    }
    out.append('\n').flush();
  }
}

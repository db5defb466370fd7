package chrysaor;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.conf.ConfigRedactor;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.serializer.SerializationFactory;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.JobStatus;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobSubmissionFiles;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.input.CombineFileSplit;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.lib.partition.TotalOrderPartitioner;
import org.apache.hadoop.mapreduce.split.SplitMetaInfoReader;
import org.apache.hadoop.mapreduce.task.JobContextImpl;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hadoop.util.ReflectionUtils;

/** One job that the driver has submitted: says what its tasks need, and commits its output. */
final class Submission {
  private final JobID id;
  private final Path staged;
  private final JobConf conf;
  private final Path output;
  private final Records request = new Records();
  private final Map<Path, String> copies = new HashMap<>();
  private final Map<String, Path> places = new HashMap<>();

  Submission(JobID id, Path staged) throws IOException {
    this.id = id;
    this.staged = staged;
    conf = new JobConf(false);
    conf.addResource(JobSubmissionFiles.getJobConfPath(staged));
    var named = FileOutputFormat.getOutputPath(conf);
    output = named == null ? null : named.getFileSystem(conf).makeQualified(named);
  }

  Records describe() throws IOException, ReflectiveOperationException {
    request.add("job", id, staged.toUri().getPath());
    request.add("scheme", FileSystem.getDefaultUri(conf).getScheme());
    if (output != null) {
      request.add("output", place(output), output);
      FileOutputFormat.setOutputPath(conf, output);
    }
    describeSettings();
    describeCache();
    describeSplits();
    return request;
  }

  private void describeSettings() {
    var redactor = new ConfigRedactor(conf);
    var shown = new Configuration(conf); // In which no ${name} can stand for a secret.
    for (var entry : conf) {
      String name = entry.getKey(), value = entry.getValue();
      var sources = Objects.requireNonNullElse(conf.getPropertySources(name), new String[0]);
      boolean isFromFile = Arrays.stream(sources).anyMatch(source -> source.endsWith(".xml"));
      if ((isFromFile || name.startsWith("fs.")) && !redactor.redact(name, value).equals(value)) {
        shown.unset(name);
      }
    }
    shown.forEach(entry -> request.add("set", entry.getKey(), shown.get(entry.getKey(), "")));
  }

  private void describeCache() throws IOException {
    var context = new JobContextImpl(conf, id);
    link("file", context.getCacheFiles(), context.getFileClassPaths());
    link("archive", context.getCacheArchives(), context.getArchiveClassPaths());
    var partitions = new Path(TotalOrderPartitioner.getPartitionFile(conf));
    if (partitions.isAbsolute()) { // Its tasks read it where it lies, in the cache or not.
      need("ship", partitions, 0, Long.MAX_VALUE);
    }
  }

  private void link(String kind, URI[] cached, Path[] classPath) throws IOException {
    var classes = Arrays.stream(Objects.requireNonNullElse(classPath, new Path[0]));
    List<String> onClassPath = classes.map(path -> path.toUri().getPath()).toList();
    for (var uri : Objects.requireNonNullElse(cached, new URI[0])) {
      var named = new Path(uri.getScheme(), uri.getAuthority(), uri.getPath());
      var fs = named.getFileSystem(conf);
      boolean isWildcard = named.getName().equals("*");
      var found = isWildcard ? List.of(fs.globStatus(named)) : List.of(fs.getFileStatus(named));
      for (var status : found) {
        var path = status.getPath();
        var name = Objects.requireNonNullElse(uri.getFragment(), path.getName());
        need("ship", path, 0, Long.MAX_VALUE);
        request.add("link", name, place(path), kind, onClassPath.contains(path.toUri().getPath()));
      }
    }
  }

  private void describeSplits() throws IOException, ReflectiveOperationException {
    var local = FileSystem.getLocal(conf);
    var serializations = new SerializationFactory(conf);
    try (var in = local.open(JobSubmissionFiles.getJobSplitFile(staged))) {
      for (var info : SplitMetaInfoReader.readSplitMetaInfo(id, local, conf, staged)) {
        in.seek(info.getStartOffset());
        var deserializer = serializations.getDeserializer(conf.getClassByName(Text.readString(in)));
        deserializer.open(in);
        request.add("split", info.getStartOffset());
        var split = deserializer.deserialize(null);
        findFiles(split, Collections.newSetFromMap(new IdentityHashMap<>()));
      }
    }
  }

  /** Splits wrap each other in many ways, MultipleInputs' and joins among them, so look inside. */
  private void findFiles(Object part, Set<Object> seen) throws IOException, IllegalAccessException {
    if (part == null || part instanceof Configuration || !seen.add(part)) {
      return;
    }
    if (part instanceof FileSplit split) {
      need("read", split.getPath(), split.getStart(), split.getLength());
    } else if (part instanceof CombineFileSplit split) {
      for (int i = 0; i < split.getNumPaths(); i++) {
        need("read", split.getPath(i), split.getOffset(i), split.getLength(i));
      }
    } else if (part instanceof Path path) {
      need("read", path, 0, Long.MAX_VALUE);
    } else if (part instanceof Object[] array) {
      findFiles(Arrays.asList(array), seen);
    } else if (part instanceof Collection<?> items) {
      for (var item : items) {
        findFiles(item, seen);
      }
    } else {
      for (var type = part.getClass(); !type.getModule().isNamed(); type = type.getSuperclass()) {
        for (var field : type.getDeclaredFields()) {
          if (!Modifier.isStatic(field.getModifiers()) && field.trySetAccessible()) {
            findFiles(field.get(part), seen);
          }
        }
      }
    }
  }

  /** A range of a file, or of each file in a folder. A generator may name a dummy file. */
  private void need(String kind, Path path, long start, long length) throws IOException {
    if (path == null || !path.getFileSystem(conf).exists(path)) {
      return;
    }
    var fs = path.getFileSystem(conf);
    var status = fs.getFileStatus(path);
    if (status.isDirectory()) {
      request.add("folder", place(path));
      var children = fs.listStatus(path);
      Arrays.sort(children);
      for (var child : children) {
        // Hidden files are where people keep secrets.
        if (!kind.equals("ship") || !child.getPath().getName().startsWith(".")) {
          need(kind, child.getPath(), start, length);
        }
      }
    } else {
      var copy = localCopy(fs, status.getPath());
      request.add(kind, place(path), copy, start, Math.min(length, status.getLen()));
    }
  }

  /** The proxy reads only local files. The name of a copy is relative to the job's folder. */
  private String localCopy(FileSystem fs, Path path) throws IOException {
    if (fs instanceof LocalFileSystem) {
      return path.toUri().getPath();
    }
    if (!copies.containsKey(path)) {
      copies.put(path, "copies/" + place(path));
      fs.copyToLocalFile(false, path, new Path(staged, copies.get(path)), true);
    }
    return copies.get(path);
  }

  private String place(Path path) throws IOException {
    var fs = path.getFileSystem(conf);
    var qualified = fs.makeQualified(path);
    var place = Sandbox.place(fs.getUri(), qualified);
    var first = places.computeIfAbsent(place, free -> qualified);
    if (!first.equals(qualified)) {
      throw new IOException("a task could not tell " + first + " from " + qualified);
    }
    return place;
  }

  JobStatus conclude(Records reply) throws Exception {
    var failures = reply.all("failed");
    if (failures.isEmpty()) {
      commit(new File(reply.all("verified").get(0)[1]));
    }
    var status = new JobStatus(
        org.apache.hadoop.mapred.JobID.downgrade(id), 1, 1,
        failures.isEmpty() ? JobStatus.SUCCEEDED : JobStatus.FAILED, conf.getUser(),
        conf.getJobName(), JobSubmissionFiles.getJobConfPath(staged).toString(), "");
    failures.forEach(failure -> status.setFailureInfo(failure[1]));
    return status;
  }

  /** Only verified files come near the output, and the job's own committer has the last word. */
  private void commit(File verified) throws Exception {
    var attempt = new TaskAttemptID(new TaskID(id, TaskType.MAP, 0), 0);
    var context = new TaskAttemptContextImpl(conf, attempt);
    OutputCommitter committer;
    org.apache.hadoop.mapreduce.JobContext job = context;
    if (conf.getNumReduceTasks() == 0 ? conf.getUseNewMapper() : conf.getUseNewReducer()) {
      var format = ReflectionUtils.newInstance(context.getOutputFormatClass(), conf);
      committer = format.getOutputCommitter(context);
    } else {
      committer = conf.getOutputCommitter();
      job = new org.apache.hadoop.mapred.JobContextImpl(conf, id);
    }
    committer.setupJob(job);
    if (output != null) {
      var fs = output.getFileSystem(conf);
      fs = fs instanceof LocalFileSystem local ? local.getRaw() : fs;
      var arrived = new Path(output, "_chrysaor");
      fs.mkdirs(output);
      fs.moveFromLocalFile(new Path(verified.toURI()), arrived);
      for (var file : fs.listStatus(arrived)) {
        var target = new Path(output, new Path(null, null, file.getPath().getName()));
        if (fs.exists(target) || !fs.rename(file.getPath(), target)) {
          throw new IOException(target + " is in the way; the verified files are in " + arrived);
        }
      }
      fs.delete(arrived, true);
    }
    committer.commitJob(job);
  }
}

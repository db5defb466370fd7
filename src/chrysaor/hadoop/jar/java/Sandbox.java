package chrysaor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.hadoop.fs.ChecksumFileSystem.isChecksumFile;

import java.io.EOFException;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOError;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BufferedFSInputStream;
import org.apache.hadoop.fs.DelegateToFileSystem;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Every file system of a task. The job sees the paths that its driver saw, in each cloud alike,
 * and behind them are the checked copies in the attempt's folder.
 *
 * <p>Of any other path, nobody here knows whether it exists. To say that it does not would let the
 * job go on to a wrong answer, so asking is an error.
 */
public final class Sandbox extends RawLocalFileSystem {
  private static final URI LOCAL = URI.create("file:///");
  private static final int BUFFER_SIZE = 1 << 16;

  /** For each large input, the start and the end of each range that this task was not given. */
  private static final Map<File, TreeMap<Long, Long>> holes = new HashMap<>();

  /** The folders of which this task has every file. */
  private static final List<File> whole = new ArrayList<>();

  /** Those of which it may lack the hidden ones. */
  private static final List<File> visible = new ArrayList<>();

  private static File scratch;
  private URI uri;

  static void mount(File folder, Records order) {
    scratch = folder;
    order.all("whole").forEach(record -> whole.add(inside(record[1])));
    order.all("visible").forEach(record -> visible.add(inside(record[1])));
    for (var hole : order.all("hole")) {
      holes.computeIfAbsent(inside(hole[1]), file -> new TreeMap<>())
          .put(Long.valueOf(hole[2]), Long.valueOf(hole[3]));
    }
  }

  /**
   * Or a job's own Configuration would lead to the cloud's real file systems. Call it once Hadoop
   * has loaded those, since HDFS then adds its site file.
   */
  static void replaceCloudsOwn() throws ReflectiveOperationException {
    List<String> resources = privateField(Configuration.class, "defaultResources");
    resources.removeIf(name -> name.endsWith("-site.xml"));
    Configuration.addDefaultResource("chrysaor-site.xml");
    Map<String, Class<?>> registered = privateField(FileSystem.class, "SERVICE_FILE_SYSTEMS");
    registered.replaceAll((scheme, real) -> scheme.equals("file") ? Local.class : Sandbox.class);
  }

  @SuppressWarnings("unchecked")
  private static <T> T privateField(Class<?> owner, String name)
      throws ReflectiveOperationException {
    var field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return (T) field.get(null);
  }

  /** Where a qualified path is, relative to the root of a sandbox. */
  static String place(URI fileSystem, Path path) {
    var authority = Objects.requireNonNullElse(fileSystem.getAuthority(), "-");
    return fileSystem.getScheme() + "/" + URLEncoder.encode(authority, UTF_8)
        + path.toUri().getPath();
  }

  private static File inside(String place) {
    return new File(scratch, "root/" + place);
  }

  @Override
  public void initialize(URI name, Configuration conf) throws IOException {
    super.initialize(name, conf);
    uri = name.getScheme().equals("file") ? LOCAL : name.resolve("/");
  }

  @Override
  public URI getUri() {
    return Objects.requireNonNullElse(uri, LOCAL); // The superclass asks while it is being made.
  }

  @Override
  public String getScheme() {
    return getUri().getScheme();
  }

  @Override
  protected void checkPath(Path path) {}

  @Override
  public File pathToFile(Path path) {
    var qualified = makeQualified(path);
    var own = new File(qualified.toUri().getPath());
    boolean isOwn = getUri() == LOCAL && own.toPath().startsWith(scratch.toPath());
    // By the path's own authority, since FileContext hands over any path with the same host.
    return isOwn ? own : inside(place(qualified.toUri(), qualified));
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    var file = pathToFile(path);
    if (!file.exists()) {
      requireKnown(path);
      throw new FileNotFoundException("File " + path + " does not exist");
    }
    long length = file.isDirectory() ? 0 : file.length(), blockSize = getDefaultBlockSize(path);
    return new FileStatus(length, file.isDirectory(), 1, blockSize, 0, makeQualified(path));
  }

  @Override
  public boolean exists(Path path) {
    if (pathToFile(path).exists()) {
      return true;
    }
    requireKnown(path);
    return false;
  }

  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    if (pathToFile(path).isDirectory()) {
      requireKnown(path);
    }
    var children = super.listStatus(path);
    Arrays.sort(children); // As in HDFS, and not as this disk has them.
    return children;
  }

  private void requireKnown(Path path) {
    var file = pathToFile(path).toPath();
    boolean isOwn = !file.startsWith(inside("").toPath());
    boolean isInWhole = whole.stream().anyMatch(folder -> file.startsWith(folder.toPath()));
    boolean isVisible = visible.stream().map(File::toPath).anyMatch(
        folder -> file.startsWith(folder) && !("/" + folder.relativize(file)).contains("/."));
    if (!isOwn && !isInWhole && !isVisible && !isChecksumFile(path)) {
      throw unseen(path);
    }
  }

  private static Error unseen(Path path) {
    var shown = path.toString().replace(scratch + "/work/", ""); // It is voted on.
    return new TaskRunner.Unsupported(shown + " is out of a task's sight: it has only the files"
        + " that its splits name, the distributed cache (-files) but for a folder's hidden"
        + " files, and its output folder");
  }

  @Override
  public boolean mkdirs(Path path) throws IOException {
    Files.createDirectories(pathToFile(path).toPath());
    return true;
  }

  @Override
  public boolean mkdirs(Path path, FsPermission permission) throws IOException {
    return mkdirs(path);
  }

  /** Without its native library, Hadoop would start a process for each file. */
  @Override
  public void setPermission(Path path, FsPermission permission) {}

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    var file = pathToFile(path);
    if (!file.exists() && !isChecksumFile(path)) {
      throw unseen(path); // Even by a relative path, which the driver may have meant as its own.
    }
    var stream = new Input(path, file, holes.getOrDefault(file, new TreeMap<>()));
    return new FSDataInputStream(new BufferedFSInputStream(stream, BUFFER_SIZE));
  }

  /** Hadoop takes this type for granted where the scheme is {@code file}. */
  public static final class Local extends LocalFileSystem {
    public Local() {
      super(new Sandbox());
      setVerifyChecksum(false);
      setWriteChecksum(false);
    }
  }

  /** The same files, for Hadoop's other API, {@code FileContext}. */
  public static final class Context extends DelegateToFileSystem {
    public Context(URI name, Configuration conf) throws IOException, URISyntaxException {
      super(name, new Sandbox(), conf, name.getScheme(), false);
    }
  }

  /** Fails in a hole, where the file itself would give zeros. */
  private static final class Input extends FSInputStream {
    private final Path path;
    private final RandomAccessFile file;
    private final TreeMap<Long, Long> holes;
    private long position;

    Input(Path path, File file, TreeMap<Long, Long> holes) throws IOException {
      this.path = path;
      this.file = new RandomAccessFile(file, "r");
      this.holes = holes;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      var before = holes.floorEntry(position);
      if (before != null && position < before.getValue()) {
        throw new TaskRunner.Unsupported(path + ", byte " + position + ": the input format reads"
            + " this far from its split; give the file to one task, with a larger --split-size");
      }
      long room = Objects.requireNonNullElse(holes.higherKey(position), Long.MAX_VALUE) - position;
      try {
        file.seek(position);
        int count = file.read(buffer, offset, (int) Math.min(length, room));
        position += Math.max(count, 0);
        return count;
      } catch (IOException error) {
        throw new IOError(error);
      }
    }

    @Override
    public int read() throws IOException {
      var one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int available() throws IOException {
      return (int) Math.max(Math.min(file.length() - position, Integer.MAX_VALUE), 0);
    }

    @Override
    public void seek(long target) throws IOException {
      if (target < 0) {
        throw new EOFException("Cannot seek to a negative offset");
      }
      position = target;
    }

    @Override
    public long getPos() {
      return position;
    }

    @Override
    public boolean seekToNewSource(long target) {
      return false;
    }

    @Override
    public void close() throws IOException {
      file.close();
    }
  }
}

package chrysaor;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.FileReader;
import java.io.FileWriter;
import java.io.IOException;
import java.io.Writer;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.LocalJobRunner;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.ClusterMetrics;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.filecache.DistributedCache;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;
import org.apache.hadoop.mapreduce.protocol.ClientProtocolProvider;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.util.RunJar;

/** {@code hadoop jar}, on the user's side, with Chrysaor as the only cluster that there is. */
public final class Driver extends ClientProtocolProvider {
  private record Ended(JobStatus status, Counters counters) {}

  private final AtomicInteger submitted = new AtomicInteger();
  private final Map<JobID, Ended> ended = new ConcurrentHashMap<>();
  private final Writer requests;
  private final BufferedReader replies;
  private final Path folder;

  private Driver(String requests, String replies, String folder) throws IOException {
    this.requests = new BufferedWriter(new FileWriter(requests, UTF_8));
    this.replies = new BufferedReader(new FileReader(replies, UTF_8));
    this.folder = new Path("file", null, folder);
  }

  /** Takes two pipes, a folder to work in, and then the arguments of {@code hadoop jar}. */
  public static void main(String[] args) throws Throwable {
    // As one provider among others, it would let a driver that names its own framework go past.
    var providers = Cluster.class.getDeclaredField("frameworkLoader");
    providers.setAccessible(true);
    providers.set(null, List.of(new Driver(args[0], args[1], args[2])));
    RunJar.main(Arrays.copyOfRange(args, 3, args.length));
  }

  @Override
  public ClientProtocol create(Configuration conf) throws IOException {
    // Hadoop does not stage -libjars that are already local, so a wildcard would miss them.
    conf.setBoolean(Job.USE_WILDCARD_FOR_LIBJARS, false);
    cacheWhereTheyLie(conf);
    return new Client(conf);
  }

  @Override
  public ClientProtocol create(InetSocketAddress address, Configuration conf) throws IOException {
    return create(conf);
  }

  @Override
  public void close(ClientProtocol client) {}

  /** Hadoop would copy remote -files to our staging folder, and then look for them in HDFS. */
  @SuppressWarnings("deprecation") // Its successors are not in every Hadoop 3.
  private static void cacheWhereTheyLie(Configuration conf) throws IOException {
    for (var option : List.of("tmpfiles", "tmparchives", "tmpjars")) {
      var local = new ArrayList<String>();
      for (var name : conf.getStringCollection(option)) {
        var uri = URI.create(name);
        var fs = FileSystem.get(uri, conf);
        if (fs instanceof LocalFileSystem) {
          local.add(name);
        } else if (option.equals("tmpfiles")) {
          DistributedCache.addCacheFile(uri, conf);
        } else if (option.equals("tmparchives")) {
          DistributedCache.addCacheArchive(uri, conf);
        } else {
          DistributedCache.addFileToClassPath(new Path(uri.getPath()), conf, fs);
        }
      }
      conf.unset(option);
      if (!local.isEmpty()) {
        conf.set(option, String.join(",", local));
      }
    }
  }

  /** Jobs take turns, and each has ended by the time that its submission returns. */
  private synchronized JobStatus run(JobID id, Path staged) throws IOException {
    try {
      var submission = new Submission(id, staged);
      submission.describe().write(requests);
      var reply = Records.read(replies);
      var counters = new Counters();
      for (var counter : reply.all("counter")) {
        counters.findCounter(counter[1], counter[2]).increment(Long.parseLong(counter[3]));
      }
      var status = submission.conclude(reply);
      ended.put(id, new Ended(status, counters));
      return status;
    } catch (Exception error) {
      new Records().add("error", error).write(requests); // The driver might swallow it.
      throw new IOException(error);
    }
  }

  /** The local runner already has an answer to all that needs a real cluster. */
  private final class Client extends LocalJobRunner {
    Client(Configuration conf) throws IOException {
      super(conf);
    }

    @Override
    public synchronized JobID getNewJobID() {
      return new JobID("0", submitted.incrementAndGet()); // The same when a run is resumed.
    }

    @Override
    public String getSystemDir() {
      return folder.toString();
    }

    @Override
    public String getStagingAreaDir() {
      return new Path(folder, "staging").toString();
    }

    /** As YARN describes one node. Some drivers choose their number of reducers by this. */
    @Override
    public ClusterMetrics getClusterMetrics() {
      return new ClusterMetrics(1, 1, 1, 1, 1, 1, 10, 2, 1, 1, 0, 0);
    }

    @Override
    public JobStatus submitJob(JobID id, String staged, Credentials withheld) throws IOException {
      return run(id, new Path(staged));
    }

    @Override
    public JobStatus getJobStatus(JobID id) {
      return ended.containsKey(id) ? ended.get(id).status() : null;
    }

    @Override
    public Counters getJobCounters(JobID id) {
      return ended.get(id).counters();
    }

    @Override
    public void killJob(JobID id) {}
  }
}

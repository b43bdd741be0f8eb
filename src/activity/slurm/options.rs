//! Tells `srun`'s own options from the program that may follow them, as in
//! `srun --mem 4G apptainer exec IMAGE`.

const SHORT_WITH_VALUE: &str = "ABCDFGJLMNSTWbcdeimnopqrtwx";
/// Their value is optional, and so never a word of its own.
const SHORT_WITH_ATTACHED_VALUE: &str = "IKk";
const LONG_WITH_VALUE: &str = "accel-bind account acctg-freq bb bbf bcast-exclude begin chdir \
    cluster-constraint clusters comment constraint container core-spec cores-per-socket cpu-bind \
    cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution epilog error \
    exclude export extra extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket \
    gpus-per-task gres gres-flags het-group hint input job-name jobid licenses mail-type mail-user \
    mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus mpi msg-timeout network nodefile \
    nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket \
    open-mode output partition power prefer priority profile prolog qos relative reservation \
    signal slurmd-debug sockets-per-node switches task-epilog task-prolog tasks-per-node \
    thread-spec threads threads-per-core time time-min tmp uid wait wckey";
const LONG_ALONE: &str = "bcast compress contiguous disable-status exact exclusive \
    external-launcher help hold immediate kill-on-bad-exit label multi-prog nice no-allocate \
    no-kill overcommit overlap oversubscribe preserve-env propagate pty quiet quit-on-interrupt \
    reboot resv-ports send-libs spread-job stepmgr test-only unbuffered usage use-min-nodes \
    verbose version x11";

/// A launcher's words after `srun`.
#[derive(Default)]
pub struct Options {
    /// All of them, but for the options that name the job.
    pub words: Vec<String>,
    /// The letter or full name of each option, and its value or nothing.
    given: Vec<(String, String)>,
}

impl Options {
    pub fn read(words: Vec<String>) -> Self {
        let (mut options, mut rest) = (Self::default(), words.into_iter().peekable());
        // A lone `:` begins the options of a further part of the job.
        let is_option = |word: &String| word == ":" || word.starts_with('-') && word != "--";
        while let Some(word) = rest.next_if(is_option) {
            let (takes_next, before_name) = match word.strip_prefix("--") {
                Some(long) => options.long(long, rest.peek()),
                None => options.letters(&word),
            };
            let value = rest.next_if(|_| takes_next);
            if let (Some(value), Some((_, last))) = (&value, options.given.last_mut()) {
                last.clone_from(value);
            }
            match before_name {
                Some(0 | 1) => {}
                // The `-Q` of `-QJname`.
                Some(length) => options.words.push(word[..length].into()),
                None => options.words.extend([word].into_iter().chain(value)),
            }
        }
        options.words.extend(rest);
        options
    }

    /// Whether any of these options is given. Spaces part their letters and full names.
    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }

    /// The value of the last of these options that is given.
    pub fn value(&self, names: &str) -> Option<String> {
        let found = self.given.iter().rfind(|(given, _)| names.split(' ').any(|it| it == given));
        found.map(|(_, value)| value.clone())
    }

    /// Tells whether the next word is the value, and where in this word a job's name begins.
    fn long(&mut self, word: &str, next: Option<&String>) -> (bool, Option<usize>) {
        let (written, value) = word.split_once('=').unwrap_or((word, ""));
        let known = || LONG_WITH_VALUE.split(' ').chain(LONG_ALONE.split(' '));
        // `srun` accepts the beginning of a name.
        let name = known().filter(|name| name.starts_with(written)).min_by_key(|name| name.len());
        let has_value = match name {
            Some(name) => LONG_WITH_VALUE.split(' ').any(|it| it == name),
            // A plugin's option. If we took its value for the program, a `-J` after it would stay,
            // and the job could not be found.
            None => next.is_some_and(|next| !next.starts_with('-')),
        };
        self.given.push((name.unwrap_or(written).into(), value.into()));
        (has_value && !word.contains('='), (name == Some("job-name")).then_some(0))
    }

    /// The same for a word of one-letter options, such as `-Qn4`.
    fn letters(&mut self, word: &str) -> (bool, Option<usize>) {
        for (at, letter) in word.char_indices() {
            self.given.push((letter.into(), word[at + letter.len_utf8()..].into()));
            if SHORT_WITH_VALUE.contains(letter) {
                return (at + 1 == word.len(), (letter == 'J').then_some(at));
            }
            if SHORT_WITH_ATTACHED_VALUE.contains(letter) {
                break;
            }
        }
        (false, None)
    }
}

# Edits the saved reports in t/data, and runs --compare on the results.
package SavedReports;

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use JSON::PP qw(decode_json encode_json);
use Program  qw(run_program run_program_json read_file write_temp_file);

our @EXPORT_OK = qw(get_saved_path read_saved_report write_report write_edited_report scale_keys
  run_comparison get_comparison_text get_metrics get_outcomes);

my $report_count = 0;

sub get_saved_path { my ($name) = @_; return "$ENV{SOURCE}/t/data/v1-$name.json" }

sub read_saved_report { my ($name) = @_; return decode_json(read_file(get_saved_path($name))) }

# Returns the path of a new temporary file that holds $report.
sub write_report {
    my ($report) = @_;
    return write_temp_file('report' . ++$report_count . '.json', encode_json($report));
}

# Calls $edit with the decoded saved report $name, and returns the path of the result.
sub write_edited_report {
    my ($name, $edit) = @_;
    my $report = read_saved_report($name);
    $edit->($report);
    return write_report($report);
}

# Multiplies each of @keys that $row has by $factor. A value may be a number or a range.
sub scale_keys {
    my ($row, $factor, @keys) = @_;
    for my $key (grep { defined $row->{$_} } @keys) {
        $_ *= $factor for ref $row->{$key} ? @{ $row->{$key} } : $row->{$key};
    }
    return;
}

# Returns the nonempty stdout of a successful --compare, and dies otherwise.
sub run_comparison {
    my @arguments = @_;
    my $result    = run_program('--compare', @arguments);
    croak "--compare failed: $result->{stderr}" if ($result->{status} // 1) || !$result->{stdout};
    return $result->{stdout};
}

# Returns the text output of --compare with all whitespace collapsed.
sub get_comparison_text { my @arguments = @_; return run_comparison(@arguments) =~ s/\s+/ /gr }

# Returns figures[], and dies if it is empty.
sub get_metrics {
    my @arguments = @_;
    my $metrics   = run_program_json('--compare', @arguments)->{json}{figures};
    croak "no metrics from @arguments" if !@{ $metrics // [] };
    return $metrics;
}

# Returns a hash from "SECTION NAME" to the change, followed by its reason if it is inconclusive.
sub get_outcomes {
    my @arguments = @_;
    return {
        map {
            ("$_->{section} $_->{name}" => join q{ }, $_->{change} // 'null', $_->{reason} // ())
        } @{ get_metrics(@arguments) }
    };
}

1;

# Runs a mode inside a subtest, and asserts the invariants of every HTML report.
package HtmlReport;

use strict;
use warnings;

use Encode      qw(decode);
use Environment qw(skip_if_clock_rejected);
use Exporter    qw(import);
use Program     qw(run_program);
use Reports     qw(check_exit_status);
use Test::More;

our @EXPORT_OK = qw(run_html_report extract_charts extract_text extract_answer);

# Allowlists: none of these elements or attributes can run a script or load a resource.
my %ELEMENTS = map { $_ => 1 } qw(html head meta style title body main section footer h1 h2 p
  strong span div pre table thead tbody tr th td meter figure figcaption details summary
  svg rect line circle text);
my %ATTRIBUTES = map { $_ => 1 } qw(lang charset name content http-equiv id class colspan value
  xmlns role width height x y x1 y1 x2 y2 cx cy r);
my %COORDINATES = map { $_ => 1 } qw(width height x y x1 y1 x2 y2 cx cy r);

sub find_attribute_error {
    my (%attributes) = @_;
    for my $name (keys %attributes) {
        return "disallowed attribute $name" if !$ATTRIBUTES{$name};
        next                                if !$COORDINATES{$name};
        my ($number, $is_percentage) = $attributes{$name} =~ /\A(\d+(?:[.]\d+)?)(%?)\z/;
        return "$name=$attributes{$name}" if !defined $number || ($is_percentage && $number > 100);
    }
    return;
}

# Returns the first error in $markup, or an empty list if it is well-formed XML of allowed elements.
sub find_markup_error {
    my ($markup) = @_;
    my @open_elements;
    return 'not UTF-8' if !eval { decode('UTF-8', my $copy = $markup, Encode::FB_CROAK) };
    for my $token (split /(<[^<>]*>)/, $markup) {
        if (my ($name, $attributes, $is_self_closing) =
            $token =~ m{\A<(\w+)((?: [\w-]+="[^"<]*")*)(/?)>\z})
        {
            return "disallowed element $name" if !$ELEMENTS{$name};
            my $error = find_attribute_error($attributes =~ /([\w-]+)="([^"]*)"/g);
            return $error if $error;
            push @open_elements, $name if !$is_self_closing;
        }
        elsif ($token =~ m{\A</(\w+)>\z}) {
            return "unmatched $token" if (pop @open_elements // q{}) ne $1;
        }
        elsif ($token =~ /[<>\x00-\x09\x0B-\x1F]|&(?!(?:amp|lt|gt|quot);)/) {
            return "unescaped text in $token";
        }
        elsif (@open_elements && $open_elements[-1] eq 'style' && $token =~ /url[(]|\@import/) {
            return 'style loads an external resource';
        }
    }
    return @open_elements ? "unclosed elements: @open_elements" : ();
}

sub extract_charts { my ($page) = @_; return $page =~ m{<svg.*?</svg>}gs }

sub extract_text {
    my ($markup) = @_;
    return $markup =~ s{<style>.*?</style>|<[^>]*>}{ }gsr =~ s/\s+/ /gr;
}

sub extract_answer {
    my ($page) = @_;
    return extract_text($page =~ m{<main>\s*<section id="answer">(.*?)</section>}s ? $1 : q{});
}

sub run_html_report {
    my @arguments = @_;
    my $result    = run_program(@arguments, '--format=html');
    my $page      = $result->{stdout};

    skip_if_clock_rejected($result);

    # --compare shows the verdict of a saved report, which does not affect the exit status.
    if (grep { $_ eq '--compare' } @arguments) {
        is $result->{status}, 0, 'exit status';
    }
    else {
        check_exit_status($result, extract_answer($page) =~ /Verdict: (\w+)/);
    }
    like $page, qr{\A<!DOCTYPE html>\n<html.*</html>\n\z}s, 'stdout is exactly one HTML document';
    is_deeply [ find_markup_error($page =~ s/\A<!DOCTYPE html>//r) ], [],
      'well-formed and self-contained';
    is_deeply [
        map {
            (
                find_markup_error($_),
                m{\A<svg xmlns=.*<title>.+</title>.*<style>}s ? () : 'incomplete'
            )
        } extract_charts($page)
      ],
      [], 'each chart is a standalone SVG';
    is_deeply [ grep { !/class="dim middle"[^>]*>[\d.e+]+ [num]?s</ } extract_charts($page) ], [],
      'each axis has units';
    unlike extract_text($page), qr/\b(?:nan|inf)\b/i, 'no NaN or infinity';
    return $page;
}

1;

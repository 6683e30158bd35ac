# frozen_string_literal: true

module Hawser
  module Cable
    # Once a process has started gRPC, its forks cannot use it. A server that preloads the
    # application forks later, so whatever needs gRPC during boot runs in a throwaway child.
    module Preload
      class << self
        # Runs the block for its effect on the broker. From a child, only an error's text returns.
        def keeping_grpc_unstarted(&block)
          booting? ? in_child(&block) : yield
        end

        private

        def booting?
          return false unless Thread.current == Thread.main
          return true if defined?(::Rails.application) && ::Rails.application&.initialized? == false

          # Puma runs config.ru and its hooks on the main thread, and requests on others.
          caller_locations.any? { |frame| frame.path&.end_with?('/puma/launcher.rb') }
        end

        def in_child(&block)
          IO.pipe do |reader, writer|
            child = Process.detach(fork { report(writer, &block) })
            writer.close
            error = reader.read.force_encoding(Encoding::UTF_8)
            raise error unless error.empty?
            raise "the publishing process died: #{child.value}" unless child.value.success?
          end
        end

        def report(writer)
          yield
          exit!(true)
        rescue StandardError => e
          writer.write(e.message)
        ensure
          exit!(false) # The at_exit hooks are the parent's.
        end
      end
    end
  end
end
